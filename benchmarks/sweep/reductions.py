"""Recipes for reductions, scans, softmax, sorting and counting."""

import math

import numpy as np

from .draw import Draw, Forms, Shape, recipe, replaced

WIDE_FLOATS = ("float32", "float64")


def _terms(d: Draw, shape: Shape, terms: int) -> Shape:
    """Values whose sum or product over `terms` of them stays in range, and does not cancel to noise."""
    if "prod" in d.name and not d.is_integer:
        return d.data("x", shape, 1 - 0.5 / terms, 1 + 0.5 / terms) if not d.is_complex else d.data("x", shape)
    return d.data("x", shape, 0, min(1, 1e4 / terms)) if d.dtype == "float16" else d.data("x", shape, -0.5, 1)


@recipe("reduce_sum", "reduce_mean", "reduce_prod", "reduce_max", "reduce_min")
def _reduce(d: Draw) -> Forms:
    axes = d.axes(shape := d.shape())
    if d.name == "reduce_prod":  # PyTorch takes one axis.
        axes = axes[:1]
    _terms(d, shape, math.prod(shape[axis] for axis in axes))
    method = d.name.removeprefix("reduce_")
    if method in ("max", "min"):
        return Forms(f"tf.{d.name}(x, {axes})", f"x.{method}({axes})", f"x.a{method}({axes})")
    numpy = f"x.{method}({axes}, '{d.dtype}')"
    torch = f"x.{method}({axes[0] if method == 'prod' else axes}, dtype=torch.{d.dtype})"
    if method == "mean" and d.is_integer:
        numpy, torch = f"x.mean({axes}).astype('{d.dtype}')", f"x.mean({axes}, dtype=torch.float64).to(torch.{d.dtype})"
    return Forms(f"tf.{d.name}(x, {axes})", numpy, torch)


@recipe("reduce_all", "reduce_any")
def _reduce_truth(d: Draw) -> Forms:
    method = d.name.removeprefix("reduce_")
    share = 2 if method == "all" else -2  # No early answer, so every library reads the whole input.
    call = f"x.{method}({(axes := d.axes(d.data('x', d.shape(), share, share)))})"
    return Forms(f"tf.{d.name}(x, {axes})", call, call)


@recipe("argmax", "argmin")
def _position(d: Draw) -> Forms:
    axis = d.axis(d.data("x", d.shape()))
    return Forms(f"tf.{d.name}(x, {axis})", f"x.{d.name}({axis})", f"x.{d.name}({axis})")


@recipe("reduce_logsumexp")
def _logsumexp(d: Draw) -> Forms:
    axes = d.axes(d.data("x", d.shape()))
    numpy = f"np.log(np.exp(x - (top := x.max({axes}, keepdims=True))).sum({axes})) + top.squeeze({axes})"
    return Forms(f"tf.{d.name}(x, {axes})", numpy, f"x.logsumexp({axes})", f"special.logsumexp(x, {axes})")


@recipe("norm", dtypes=WIDE_FLOATS)
def _norm(d: Draw) -> Forms:
    arguments = f"(x, {d.choice((2, 2, 1))}, {d.axis(d.data('x', d.shape()))})"
    return Forms(f"tf.norm{arguments}", f"np.linalg.norm{arguments}", f"torch.linalg.vector_norm{arguments}")


@recipe("math.reduce_variance", "math.reduce_std")
def _spread(d: Draw) -> Forms:
    axes, method = d.axes(d.data("x", d.shape())), d.name.removeprefix("reduce_")[:3]
    return Forms(f"tf.{d.function}(x, {axes})", f"x.{method}({axes})", f"x.{method}({axes}, correction=0)")


@recipe("math.count_nonzero")
def _count_nonzero(d: Draw) -> Forms:
    call = f"count_nonzero(x, {d.axes(d.data('x', d.shape()))})"
    return Forms(f"tf.math.{call}", f"np.{call}", f"torch.{call}")


@recipe("nn.l2_loss")
def _l2_loss(d: Draw) -> Forms:
    d.data("x", d.shape(), -0.05, 0.05)
    return Forms("tf.nn.l2_loss(x)", "np.vdot(x, x) / 2", "torch.dot(x.view(-1), x.view(-1)) / 2")


@recipe("math.l2_normalize", dtypes=WIDE_FLOATS)
def _l2_normalize(d: Draw) -> Forms:
    axis = d.axis(d.data("x", d.shape()))
    numpy = f"x / np.linalg.norm(x, axis={axis}, keepdims=True)"
    return Forms(f"tf.{d.function}(x, {axis})", numpy, f"F.normalize(x, dim={axis})")


@recipe("nn.batch_normalization")
def _batch_normalization(d: Draw) -> Forms:
    channels = d.data("x", d.shape(2))[-1:]
    for name in ("mean", "variance", "offset", "scale"):
        d.data(name, channels, 0.5, 2, role="data" if name in ("offset", "scale") else "fixed")
    numpy = "x * (factor := scale / np.sqrt(variance + 1e-3)) + (offset - mean * factor)"
    torch = f"F.batch_norm(x.view(-1, {channels[0]}), mean, variance, scale, offset, eps=1e-3).view(x.shape)"
    return Forms(f"tf.{d.function}(x, mean, variance, offset, scale, 1e-3)", numpy, torch)


@recipe("cumsum", "math.cumprod", dtypes=(*WIDE_FLOATS, "int32", "int64"))
def _scan(d: Draw) -> Forms:
    axis = d.axis(shape := d.shape())
    _terms(d, shape, shape[axis])
    numpy, torch = f"x.{d.name}({axis}, '{d.dtype}')", f"x.{d.name}({axis}, dtype=torch.{d.dtype})"
    return Forms(f"tf.{d.function}(x, {axis})", numpy, torch)


@recipe("math.cumulative_logsumexp")
def _cumulative_logsumexp(d: Draw) -> Forms:
    arguments = f"(x, {d.axis(d.data('x', d.shape()))})"
    names = f"tf.{d.function}", "np.logaddexp.accumulate", "torch.logcumsumexp", "jax.lax.cumlogsumexp"
    return Forms(*(name + arguments for name in names))


def _log_softmax(axis: int) -> str:
    return f"((z := x - x.max({axis}, keepdims=True)) - np.log(np.exp(z).sum({axis}, keepdims=True)))"


@recipe("nn.softmax", "nn.log_softmax")
def _softmax(d: Draw) -> Forms:
    axis = d.choice((-1, d.axis(d.data("x", d.shape(), -3, 3))))
    softmax = f"(e := np.exp(x - x.max({axis}, keepdims=True))) / e.sum({axis}, keepdims=True)"
    numpy = softmax if d.name == "softmax" else _log_softmax(axis)
    return Forms(f"tf.{d.function}(x, {axis})", numpy, f"x.{d.name}({axis})", f"jax.{d.function}(x, {axis})")


@recipe("nn.softmax_cross_entropy_with_logits", "nn.sparse_softmax_cross_entropy_with_logits")
def _cross_entropy(d: Draw) -> Forms:
    rows, classes = d.data("x", d.shape(2, 2), -3, 3)
    if "sparse" in d.name:
        d.indices("labels", (rows,), classes)
        numpy = f"-{_log_softmax(1)}[np.arange({rows}), labels]"
    else:
        d.add("labels", (rows, classes), lambda rng: rng.dirichlet([1] * classes, rows).astype(d.dtype))
        numpy = f"-(labels * {_log_softmax(1)}).sum(1)"
    return Forms(f"tf.{d.function}(labels, x)", numpy, "F.cross_entropy(x, labels, reduction='none')")


@recipe("sort", "argsort")
def _sort(d: Draw) -> Forms:
    axis = d.choice((-1, d.axis(d.data("x", d.shape()))))
    if d.name == "sort":
        return Forms(f"tf.sort(x, {axis})", f"np.sort(x, {axis})", f"x.sort({axis})[0]", has_gradient=False)
    forms = f"tf.argsort(x, {axis}, stable=True)", f"np.argsort(x, {axis}, stable=True)"
    return Forms(*forms, f"x.argsort(dim={axis}, stable=True)")


@recipe("math.top_k")
def _top_k(d: Draw) -> Forms:
    k = min(d.choice((1, 2, 5, 20, 100)), d.data("x", d.shape())[-1])
    numpy = f"np.sort(np.partition(x, -{k})[..., -{k}:])[..., ::-1].copy()"
    return Forms(f"tf.math.top_k(x, {k})[0]", numpy, f"x.topk({k})[0]", f"jax.lax.top_k(x, {k})[0]", has_gradient=False)


@recipe("math.in_top_k")
def _in_top_k(d: Draw) -> Forms:
    rows, classes = d.data("x", d.shape(2, 2))
    d.indices("labels", (rows,), classes)
    # TensorFlow's answer is false for a row with a score that is not finite.
    numpy = "((x > np.take_along_axis(x, labels[:, None], 1)).sum(1) < 2) & np.isfinite(x).all(1)"
    torch = "((x > x.gather(1, labels[:, None])).sum(1) < 2) & x.isfinite().all(1)"
    return Forms("tf.math.in_top_k(labels, x, 2)", numpy, torch)


@recipe("searchsorted", dtypes=WIDE_FLOATS)
def _searchsorted(d: Draw) -> Forms:
    length = min(d.count, d.choice((7, 301, 10_001)))
    d.add("edges", (length,), lambda rng: (rng.random(length) * 2 / length).cumsum().astype(d.dtype))
    d.data("x", d.shape(1, 1), 0, 1)
    return Forms(*(f"{library}.searchsorted(edges, x)" for library in ("tf", "np", "torch")))


@recipe("unique", dtypes=("int64",))
def _unique(d: Draw) -> Forms:
    """The peers sort the values, so only their number is compared."""
    d.indices("x", (d.count,), d.choice((10, 1000, d.count)))
    torch = "torch.tensor(len(x.unique(sorted=False, return_inverse=True)[0]))"
    return Forms("tf.size(tf.unique(x)[0])", "np.asarray(np.unique(x, return_inverse=True)[0].size)", torch, None)


@recipe("math.bincount", dtypes=("int64",))
def _bincount(d: Draw) -> Forms:
    d.indices("x", (d.count,), d.choice((10, min(1000, d.count), d.count)))
    return Forms("tf.math.bincount(x)", "np.bincount(x)", "x.bincount()", None)


@recipe("histogram_fixed_width", dtypes=WIDE_FLOATS)
def _histogram(d: Draw) -> Forms:
    """The values lie well inside their bins, so that no library's rounding moves one."""
    bins, shape = d.choice((10, 100)), d.shape()
    d.add("x", shape, lambda rng: ((rng.integers(bins, size=shape) + 0.5) / bins).astype(d.dtype))
    peers = f"np.histogram(x, {bins}, (0, 1))[0].astype(np.int32)", f"x.histc({bins}, 0, 1).int()"
    return Forms(f"tf.histogram_fixed_width(x, [0.0, 1.0], {bins})", *peers)


@recipe("math.confusion_matrix", dtypes=("int64",))
def _confusion_matrix(d: Draw) -> Forms:
    classes = d.choice((2, 10))
    d.indices("y", d.indices("x", (d.count,), classes), classes)
    count = f"bincount(x * {classes} + y, minlength={classes**2}).reshape{classes, classes}"
    return Forms(f"tf.math.confusion_matrix(x, y, {classes})", f"np.{count}", f"torch.{count}", None)


@recipe("clip_by_norm", dtypes=WIDE_FLOATS)
def _clip_by_norm(d: Draw) -> Forms:
    d.data("x", d.shape())
    peers = "x * (2 / np.maximum(np.linalg.norm(x.ravel()), 2))", "x * (2 / x.norm().clamp(min=2))"
    return Forms("tf.clip_by_norm(x, 2.0)", *peers)


@recipe("nn.moments", dtypes=WIDE_FLOATS)
def _moments(d: Draw) -> Forms:
    axes = d.axes(d.data("x", d.shape()))
    numpy = f"[part({axes}) for part in (x.mean, x.var)]"
    return Forms(
        f"tf.nn.moments(x, {axes})", numpy, f"torch.var_mean(x, {axes}, correction=0)[::-1]", has_gradient=False
    )


@recipe("linalg.trace", dtypes=WIDE_FLOATS)
def _trace(d: Draw) -> Forms:
    side = d.choice((3, 8))
    d.data("x", (max(1, d.count // side**2), side, side))
    return Forms("tf.linalg.trace(x)", "np.einsum('bii->b', x)", "x.diagonal(0, 1, 2).sum(1)", share_read=1 / side)


SEGMENT_KINDS = {"sum": ("add", 0), "mean": ("add", 0), "max": ("maximum", -200), "min": ("minimum", 200)}


@recipe(*(f"math.{order}segment_{kind}" for order in ("", "unsorted_") for kind in SEGMENT_KINDS), dtypes=WIDE_FLOATS)
def _segments(d: Draw) -> Forms:
    shape, is_sorted = d.data("x", d.shape(1, 3)), "unsorted" not in d.name
    count, kind = max(1, shape[0] // d.choice((2, 10, 100))), d.name.rpartition("_")[2]

    def ids(rng: np.random.Generator) -> np.ndarray:
        every = rng.permutation(np.concatenate([np.arange(count), rng.integers(count, size=shape[0] - count)]))
        return np.sort(every) if is_sorted else every

    d.add("ids", shape[:1], ids)
    (ufunc, start), out = SEGMENT_KINDS[kind], replaced(shape, 0, count)
    numpy = f"(np.{ufunc}.at(out := np.full({out}, {start}, x.dtype), ids, x), out)[1]"
    if is_sorted and len(shape) > 1:
        numpy = f"np.{ufunc}.reduceat(x, ids.searchsorted(np.arange({count})))"
    reduction = f"index_reduce_(0, ids, x, '{'a' * (kind != 'mean')}{kind}', include_self=False)"
    torch = f"x.new_zeros({out}).{'index_add_(0, ids, x)' if kind == 'sum' else reduction}"
    jax = f"jax.ops.segment_{kind.replace('mean', 'sum')}(x, ids, {count}, {is_sorted})"
    if kind == "mean":
        sizes = f".astype(x.dtype).reshape{(count, *[1] * (len(shape) - 1))}"
        numpy, jax = f"{numpy} / np.bincount(ids){sizes}", f"{jax} / np.bincount(ids, length={count}){sizes}"
    return Forms(f"tf.{d.function}(x, ids{'' if is_sorted else f', {count}'})", numpy, torch, jax)
