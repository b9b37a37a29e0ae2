"""Recipes for what programs do around ops: conversion, iteration and updating variables."""

import numpy as np

from .draw import Draw, Forms, recipe

PLAIN = ("float32", "float64", "int32")
EAGER = {"interfaces": ("eager",)}


@recipe("list to tensor", group="handling", dtypes=PLAIN)
def _from_list(d: Draw) -> Forms:
    shape = d.data("x", d.shape(1, 3, min(d.count, 10**6)))
    make = d.inputs["x"].make
    d.add("x", shape, lambda rng: make(rng).tolist(), "host")
    forms = f"tf.constant(x, tf.{d.dtype})", f"np.array(x, np.{d.dtype})", f"torch.tensor(x, dtype=torch.{d.dtype})"
    return Forms(*forms, None, **EAGER)


@recipe("array to tensor", "strided array to tensor", group="handling", dtypes=PLAIN)
def _from_array(d: Draw) -> Forms:
    shape = d.data("x", d.shape(2))
    make = d.inputs["x"].make
    layouts = (np.asfortranarray, lambda array: array.repeat(2, -1)[..., ::2])
    layout = d.choice(layouts) if d.name.startswith("strided") else np.asarray
    d.add("x", shape, lambda rng: layout(make(rng)), "host")
    torch = "torch.from_numpy(x).clone(memory_format=torch.contiguous_format)"
    return Forms("tf.convert_to_tensor(x)", "x.copy()", torch, None, **EAGER)


@recipe("tensor to array", group="handling", dtypes=PLAIN)
def _to_array(d: Draw) -> Forms:
    """The array is writable, and independent of the tensor."""
    d.data("x", d.shape())
    return Forms("x.numpy()", "x.copy()", "x.clone().numpy()", None, **EAGER)


@recipe("iteration", group="handling", dtypes=PLAIN)
def _iterate(d: Draw) -> Forms:
    d.data("x", d.shape(2, 3, min(d.count, 10**4)))
    return Forms(*["[row for row in x][-1]"] * 3, None, is_view=True, **EAGER)


@recipe("row of a tensor", group="handling", dtypes=PLAIN)
def _row(d: Draw) -> Forms:
    d.data("x", d.shape(2))
    return Forms(*[d.choice(("x[1]", "x[1:]"))] * 3, None, is_view=True, **EAGER)


@recipe("Variable.assign", "Variable.assign_add", group="handling", dtypes=PLAIN)
def _assign(d: Draw) -> Forms:
    d.data("x", d.data("v", d.shape(), role="variable"))
    if d.name == "assign":
        return Forms("v.assign(x)", "(np.copyto(v, x), v)[1]", "v.copy_(x)", None, is_view=True, **EAGER)
    return Forms("v.assign_add(x)", "np.add(v, x, v)", "v.add_(x)", None, **EAGER)


@recipe("Variable.scatter_nd_add", group="handling", dtypes=PLAIN)
def _scatter(d: Draw) -> Forms:
    rows, *rest = d.data("v", d.shape(2, 3), role="variable")
    d.data("x", (d.indices("ids", (rows // 2, 1), rows)[0], *rest))
    peers = "(np.add.at(v, ids[:, 0], x), v)[1]", "v.index_add_(0, ids[:, 0], x)"
    return Forms("v.scatter_nd_add(ids, x)", *peers, None, is_view=True, **EAGER)
