"""Recipes for ops that create, reshape, rearrange and index."""

import math

import numpy as np

from .draw import Draw, Forms, Shape, recipe, replaced


@recipe("reshape")
def _reshape(d: Draw) -> Forms:
    to = d.data("x", d.shape(2))[::-1]
    return Forms(f"tf.reshape(x, {to})", f"x.reshape{to}", f"x.view{to}", is_view=True)


@recipe("squeeze")
def _squeeze(d: Draw) -> Forms:
    axis = d.axis(shape := d.shape(1, 4))
    d.data("x", replaced(shape, axis, 1, shape[axis]))
    return Forms(f"tf.squeeze(x, {axis})", f"x.squeeze({axis})", f"x.squeeze({axis})", is_view=True)


@recipe("expand_dims")
def _expand_dims(d: Draw) -> Forms:
    axis = d.axis(d.data("x", d.shape(1, 4)))
    return Forms(f"tf.expand_dims(x, {axis})", f"x[{':, ' * axis}None]", f"x.unsqueeze({axis})", is_view=True)


@recipe("ones", "fill")
def _fill(d: Draw) -> Forms:
    shape, value = d.shape(), 1 if d.name == "ones" else d.choice((0, 3))
    call = f"tf.ones({shape}, tf.{d.dtype})" if d.name == "ones" else f"tf.fill({shape}, value)"
    d.add("value", (), lambda _: np.array(value, d.dtype))
    return Forms(
        call, f"np.full({shape}, {value}, '{d.dtype}')", f"torch.full({shape}, {value}, dtype=torch.{d.dtype})"
    )


@recipe("zeros_like", "ones_like")
def _like(d: Draw) -> Forms:
    d.data("x", d.shape())
    return Forms(*(f"{library}.{d.name}(x)" for library in ("tf", "np", "torch")), has_gradient=False, share_read=0)


@recipe("range", dtypes=("int32", "int64", "float32"))
def _range(d: Draw) -> Forms:
    names = ("tf", "range"), ("np", "arange"), ("torch", "arange")
    return Forms(*(f"{library}.{name}({d.count}, dtype={library}.{d.dtype})" for library, name in names))


@recipe("linspace", dtypes=("float32",))
def _linspace(d: Draw) -> Forms:
    call = f"linspace(0.0, 1.0, {d.count}"
    return Forms(f"tf.{call})", f"np.{call}, dtype=np.float32)", f"torch.{call})")


@recipe("one_hot", dtypes=("float32",))
def _one_hot(d: Draw) -> Forms:
    *rows, depth = shape = d.shape(2, 4)
    d.indices("ids", tuple(rows), depth)
    numpy = f"(np.put_along_axis(hot := np.zeros({shape}, np.float32), ids[..., None], 1, -1), hot)[1]"
    torch = f"torch.zeros({shape}).scatter_(-1, ids[..., None], 1.0)"
    return Forms(f"tf.one_hot(ids, {depth})", numpy, torch, f"jax.nn.one_hot(ids, {depth}, dtype=np.float32)")


@recipe("sequence_mask", dtypes=("int64",))
def _sequence_mask(d: Draw) -> Forms:
    *rows, width = d.shape(2, 3)
    d.indices("lengths", tuple(rows), width + 1)
    peers = (f"{library}.arange({width}) < lengths[..., None]" for library in ("np", "torch"))
    return Forms(f"tf.sequence_mask(lengths, {width})", *peers)


def _permuted(call: str, source: str, order: Shape, then: str = "") -> Forms:
    return Forms(call, f"{source}.transpose{order}.copy(){then}", f"{source}.permute{order}.contiguous(){then}")


@recipe("transpose")
def _transpose(d: Draw) -> Forms:
    order = identity = tuple(range(len(d.data("x", d.shape(2)))))
    while order == identity:
        order = tuple(d.rng.permutation(identity).tolist())
    return _permuted(f"tf.transpose(x, {order})", "x", order)


@recipe("linalg.matrix_transpose")
def _matrix_transpose(d: Draw) -> Forms:
    d.data("x", d.shape(2))
    return Forms(f"tf.{d.function}(x)", "x.swapaxes(-1, -2).copy()", "x.mT.contiguous()")


@recipe("space_to_batch", "nn.space_to_depth")
def _space_to(d: Draw) -> Forms:
    n, h, w, c = d.shape(4, 4, d.count // 4)
    d.data("x", (n, 2 * h, 2 * w, c))
    source = f"x.reshape{n, h, 2, w, 2, c}"
    if d.name == "space_to_depth":
        return _permuted("tf.nn.space_to_depth(x, 2)", source, (0, 1, 3, 2, 4, 5), f".reshape{n, h, w, 4 * c}")
    call = "tf.space_to_batch(x, (2, 2), ((0, 0), (0, 0)))"
    return _permuted(call, source, (2, 4, 0, 1, 3, 5), f".reshape{4 * n, h, w, c}")


@recipe("batch_to_space", "nn.depth_to_space")
def _to_space(d: Draw) -> Forms:
    n, h, w, c = d.shape(4, 4, d.count // 4)
    then = f".reshape{n, 2 * h, 2 * w, c}"
    if d.name == "depth_to_space":
        d.data("x", (n, h, w, 4 * c))
        return _permuted("tf.nn.depth_to_space(x, 2)", f"x.reshape{n, h, w, 2, 2, c}", (0, 1, 3, 2, 4, 5), then)
    d.data("x", (4 * n, h, w, c))
    call = "tf.batch_to_space(x, (2, 2), ((0, 0), (0, 0)))"
    return _permuted(call, f"x.reshape{2, 2, n, h, w, c}", (2, 3, 0, 4, 1, 5), then)


@recipe("meshgrid")
def _meshgrid(d: Draw) -> Forms:
    for name, side in zip("xy", d.shape(2, 2, d.count // 2), strict=True):
        d.data(name, (side,))
    torch = "[part.contiguous() for part in torch.meshgrid(x, y, indexing='xy')]"
    return Forms("tf.meshgrid(x, y)", "[part for part in np.meshgrid(x, y)]", torch, has_gradient=False)


@recipe("linalg.cross", dtypes=("float32", "float64"))
def _cross(d: Draw) -> Forms:
    d.data("y", d.data("x", (d.count // 3, 3)))
    return Forms("tf.linalg.cross(x, y)", "np.cross(x, y)", "torch.linalg.cross(x, y)")


@recipe("dynamic_partition", dtypes=("float32", "float64", "int32"))
def _dynamic_partition(d: Draw) -> Forms:
    rows = max(30, d.shape(1, 2)[0])
    d.data("x", (rows, max(1, d.count // rows)))
    d.add("ids", (rows,), lambda rng: rng.integers(3, size=rows, dtype=np.int32))
    peers = (f"[part for part in ({take} for i in range(3))]" for take in ("x.compress(ids == i, 0)", "x[ids == i]"))
    return Forms("tf.dynamic_partition(x, ids, 3)", *peers, None, has_gradient=False)


@recipe("concat", "stack")
def _join(d: Draw) -> Forms:
    names = "xyzw"[: d.choice((2, 2, 3, 4))]
    shape = d.shape(1, 4, d.count // len(names))
    axis = d.between(0, len(shape) - (d.name == "concat"))
    for name in names:
        d.data(name, shape)
    arguments = f"(({', '.join(names)}), {axis})"
    peers = ("np.concatenate", "torch.cat") if d.name == "concat" else ("np.stack", "torch.stack")
    return Forms(*(name + arguments for name in (f"tf.{d.name}", *peers)))


@recipe("split", "unstack")
def _separate(d: Draw) -> Forms:
    parts = d.choice((2, 3, 4))
    shape = d.shape(2, 4, d.count // parts)
    axis = d.between(1, len(shape) - 1)  # Along the first axis every library has views.
    if d.name == "split":
        d.data("x", replaced(shape, axis, parts * shape[axis]))
        forms = f"tf.split(x, {parts}, {axis})", f"np.split(x, {parts}, {axis})", f"x.chunk({parts}, {axis})"
    else:
        d.data("x", replaced(shape, axis, shape[axis], parts))
        forms = f"tf.unstack(x, axis={axis + 1})", f"np.moveaxis(x, {axis + 1}, 0)", f"x.unbind({axis + 1})"
    copies = f"[part.copy() for part in {forms[1]}]", f"[part.contiguous() for part in {forms[2]}]"
    return Forms(forms[0], *copies, has_gradient=False)


@recipe("tile")
def _tile(d: Draw) -> Forms:
    axes = d.axes(shape := d.data("x", d.shape(1, 4, d.count // 4)))[:2]
    multiples = tuple(4 // len(axes) if axis in axes else 1 for axis in range(len(shape)))
    return Forms(*(f"{library}.tile(x, {multiples})" for library in ("tf", "np", "torch")))


@recipe("broadcast_to")
def _broadcast_to(d: Draw) -> Forms:
    axes = d.axes(shape := d.shape(2))
    d.data("x", tuple(1 if axis in axes else side for axis, side in enumerate(shape)))
    return Forms(f"tf.broadcast_to(x, {shape})", f"np.broadcast_to(x, {shape}).copy()", f"x.expand{shape}.contiguous()")


@recipe("repeat")
def _repeat(d: Draw) -> Forms:
    times = d.choice((2, 3, 5))
    arguments = f"{times}, {d.axis(d.data('x', d.shape(count=d.count // times)))}"
    return Forms(f"tf.repeat(x, {arguments})", f"x.repeat({arguments})", f"x.repeat_interleave({arguments})")


@recipe("roll")
def _roll(d: Draw) -> Forms:
    axis = d.axis(shape := d.data("x", d.shape()))
    call = f"roll(x, {d.between(1, shape[axis] - 1)}, {axis})"
    return Forms(f"tf.{call}", f"np.{call}", f"torch.{call}")


@recipe("reverse")
def _reverse(d: Draw) -> Forms:
    axes = d.axes(shape := d.data("x", d.shape()))
    slices = ", ".join("::-1" if axis in axes else ":" for axis in range(len(shape)))
    return Forms(f"tf.reverse(x, {axes})", f"x[{slices}].copy()", f"x.flip({axes})")


@recipe("reverse_sequence")
def _reverse_sequence(d: Draw) -> Forms:
    rows, steps, *_ = d.data("x", d.shape(2, 3))
    d.indices("lengths", (rows,), steps + 1)
    places = "{0}.where((at := {0}.arange({1})) < (ends := lengths[:, None]), ends - 1 - at, at)"
    peers = (f"x[{library}.arange({rows})[:, None], {places.format(library, steps)}]" for library in ("np", "torch"))
    return Forms("tf.reverse_sequence(x, lengths, 1, 0)", *peers)


@recipe("pad")
def _pad(d: Draw) -> Forms:
    axes, mode = d.axes(shape := d.data("x", d.shape()))[-2:], d.choice(("constant", "constant", "reflect"))
    most = [min(3, side - 1) if axis in axes else 0 for axis, side in enumerate(shape)]
    widths = tuple((d.between(0, each), each) for each in most)
    torch = f"F.pad(x, {sum(widths[::-1], ())})"
    if mode == "reflect":  # PyTorch mirrors the last axes, behind one or two others.
        torch = f"F.pad(x[None], {sum(widths[::-1], ())}, 'reflect')[0]" if len(shape) <= 3 else None
    return Forms(f"tf.pad(x, {widths}, '{mode.upper()}')", f"np.pad(x, {widths}, '{mode}')", torch)


@recipe("getitem")
def _getitem(d: Draw) -> Forms:
    shape = d.data("x", d.shape(2))
    changed = {d.between(1, len(shape) - 1), *d.axes(shape)}
    parts = [d.choice(("1:", ":-1", "::2")) if axis in changed else ":" for axis in range(len(shape))]
    if d.between(1, 4) == 1:
        parts[max(changed)] = "1"
    call = f"x[{', '.join(parts)}]"
    return Forms(call, f"{call}.copy()", f"{call}.clone(memory_format=torch.contiguous_format)", reads_all=False)


@recipe("slice")
def _slice(d: Draw) -> Forms:
    shape = d.data("x", d.shape(2))
    sizes = tuple(side - 1 if axis == len(shape) - 1 else d.choice((side, side - 1)) for axis, side in enumerate(shape))
    begin = tuple(side - size for side, size in zip(shape, sizes, strict=True))
    view = f"x[{', '.join(f'{start}:' for start in begin)}]"
    torch = f"{view}.clone(memory_format=torch.contiguous_format)"
    return Forms(f"tf.slice(x, {begin}, {sizes})", f"{view}.copy()", torch, reads_all=False)


@recipe("linalg.band_part")
def _band_part(d: Draw) -> Forms:
    d.data("x", d.shape(2))
    band, name = d.choice((("-1, 0", "tril"), ("0, -1", "triu")))
    return Forms(f"tf.{d.function}(x, {band})", f"np.{name}(x)", f"x.{name}()", share_read=0)


@recipe("linalg.diag")
def _diag(d: Draw) -> Forms:
    side = d.choice((3, 8, math.isqrt(d.count)))
    d.data("x", (max(1, d.count // side**2), side))
    return Forms("tf.linalg.diag(x)", f"x[..., None] * np.eye({side}, dtype=x.dtype)", "x.diag_embed()")


@recipe("gather")
def _gather(d: Draw) -> Forms:
    shape = d.data("x", d.shape())
    if len(shape) == 2 and d.between(1, 3) == 1:
        d.indices("ids", shape, shape[1])
        forms = "tf.gather(x, ids, batch_dims=1)", "np.take_along_axis(x, ids, 1)", "x.gather(1, ids)"
    else:
        axis = d.choice((0, d.axis(shape)))
        d.indices("ids", shape[axis : axis + 1], shape[axis])
        forms = f"tf.gather(x, ids, axis={axis})", f"x.take(ids, {axis})", f"x.index_select({axis}, ids)"
    return Forms(*forms, reads_all=False)


def _coordinates(d: Draw, shape: Shape) -> tuple[Shape, str]:
    """Distinct places in the first axes of `shape`. Returns the shape of what they pick, and NumPy's index."""
    depth = d.between(1, min(len(shape), 3))
    count = max(1, math.prod(shape[:depth]) // 2)

    def make(rng: np.random.Generator) -> np.ndarray:
        return np.stack(np.unravel_index(rng.permutation(math.prod(shape[:depth]))[:count], shape[:depth]), 1)

    d.add("ids", (count, depth), make)
    return (count, *shape[depth:]), "".join(f"ids[:, {axis}], " for axis in range(depth))


@recipe("gather_nd")
def _gather_nd(d: Draw) -> Forms:
    _, index = _coordinates(d, d.data("x", d.shape()))
    return Forms("tf.gather_nd(x, ids)", f"x[{index}]", f"x[{index}]", reads_all=False)


@recipe("scatter_nd", "tensor_scatter_nd_update", "tensor_scatter_nd_add")
def _scatter(d: Draw) -> Forms:
    shape, adds = d.shape(), "update" not in d.name
    if d.name == "scatter_nd":
        call, starts = f"tf.scatter_nd(ids, y, {shape})", (f"np.zeros({shape}, y.dtype)", f"y.new_zeros({shape})")
    else:
        d.data("x", shape)
        call, starts = f"tf.{d.name}(x, ids, y)", ("x.copy()", "x.clone()")
    updates, index = _coordinates(d, shape)
    d.data("y", updates)
    numpy = f"({'np.add.at' if adds else 'np.ndarray.__setitem__'}(out := {starts[0]}, ({index}), y), out)[1]"
    jax = f"{starts[0]}.at[{index}].{'add' if adds else 'set'}(y)"
    return Forms(call, numpy, f"{starts[1]}.index_put_(({index}), y, {adds})", jax)


@recipe("boolean_mask")
def _boolean_mask(d: Draw) -> Forms:
    """JAX cannot compile a result whose size depends on the data."""
    axis = d.axis(shape := d.data("x", d.shape()))
    if shape[axis] < 8 or d.between(1, 3) == 1:
        d.mask("mask", shape)
        forms = "tf.boolean_mask(x, mask)", "x.compress(mask.ravel())", "x.masked_select(mask)"
    else:
        d.mask("mask", shape[axis : axis + 1])
        torch = f"x.index_select({axis}, mask.nonzero()[:, 0])"
        forms = f"tf.boolean_mask(x, mask, {axis})", f"x.compress(mask, {axis})", torch
    return Forms(*forms, None, reads_all=False)
