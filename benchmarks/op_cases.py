"""The ops suite: for each case, the fastest natural expression in each library.

Every expression gives the same values in a new contiguous array, except that reshapes are views
wherever a library has them. The names are those of `op_inputs`.
"""

from collections.abc import Iterator
from typing import NamedTuple

LIKE_NUMPY = "like numpy"


class Case(NamedTuple):
    """An expression is None where a library cannot do the job. JAX's `np` is `jax.numpy`."""

    name: str
    tf: str
    numpy: str
    torch: str | None
    jax: str | None = LIKE_NUMPY
    has_gradient: bool = True

    def expression(self, dialect: str) -> str | None:
        source = getattr(self, dialect)
        return self.numpy if source == LIKE_NUMPY else source


def _operator(name: str, expression: str) -> Case:
    return Case(name, expression, expression, expression)


def _function(name: str, arguments: str, label: str = "", tf: str = "") -> Case:
    """A function that has the same name and arguments everywhere."""
    call = f"{name}({arguments})"
    return Case(f"{name} {label}".strip(), f"tf.{tf}{call}", f"np.{call}", f"torch.{call}")


def _elementwise() -> Iterator[Case]:
    yield _function("add", "x, y")
    yield _function("multiply", "x, y")
    yield _operator("add operator", "x + y")
    yield _operator("add row", "x + row")
    yield _operator("add thin", "thin + triple")
    yield _operator("add int32", "xi + yi")
    yield _operator("add float16", "x16 + x16")
    yield _operator("subtract column", "x - column")
    yield _operator("multiply scalar", "x * 2.5")
    yield _operator("multiply float64", "x64 * positive64")
    yield _operator("multiply complex64", "xc * xc")
    yield _operator("divide", "x / positive")
    yield _operator("floordiv int32", "xi // yi")
    yield _operator("floormod int32", "xi % yi")
    yield _operator("pow", "positive ** y")
    yield _operator("negative", "-x")
    yield _operator("less", "x < y")
    yield _operator("greater_equal scalar", "x >= 0.5")
    yield _operator("equal int32", "xi == yi")
    yield _operator("logical_and", "mask & other_mask")
    yield from (_function(name, "x, y") for name in ("maximum", "minimum"))
    yield from (_function(name, "x") for name in ("abs", "square", "exp", "tanh", "sin", "cos"))
    yield _function("exp", "x64", "float64")
    yield _function("sqrt", "positive")
    yield _function("log", "positive", tf="math.")
    yield _function("log", "positive64", "float64", tf="math.")
    yield _function("where", "mask, x, y")
    yield Case("scalar_mul", "tf.scalar_mul(2.5, x)", "2.5 * x", "2.5 * x")
    for source, dtype in (("x", "float64"), ("x", "float16"), ("x8", "float32"), ("positive", "int32")):
        yield Case(
            f"cast {source} to {dtype}",
            f"tf.cast({source}, tf.{dtype})",
            f"{source}.astype(np.{dtype})",
            f"{source}.to(torch.{dtype})",
        )


def _reduction(function: str, source: str, axis: int | tuple[int, ...] | None) -> Case:
    method = function.removeprefix("reduce_")
    torch_method = {"max": "amax", "min": "amin"}.get(method, method)
    keep_dtype = source == "xi" and method == "sum"
    numpy_arguments = f"{axis}, np.int32" if keep_dtype else axis
    torch_arguments = [str(axis)] * (axis is not None) + ["dtype=torch.int32"] * keep_dtype
    return Case(
        f"{function} {source} axis={axis}",
        f"tf.{function}({source}, {axis})",
        f"{source}.{method}({numpy_arguments})",
        f"{source}.{torch_method}({', '.join(torch_arguments)})",
    )


def _reductions() -> Iterator[Case]:
    every_axis = (None, 0, 1)
    for function, source, axes in (
        ("reduce_sum", "x", every_axis),
        ("reduce_sum", "thin", (0, 1)),
        ("reduce_sum", "cube", (1, (0, 2))),
        ("reduce_sum", "x64", (1,)),
        ("reduce_sum", "xi", (0,)),
        ("reduce_mean", "x", every_axis),
        ("reduce_prod", "near_one", (0, 1)),
        ("reduce_max", "x", every_axis),
        ("reduce_max", "thin", (1,)),
        ("reduce_min", "x64", (0,)),
        ("reduce_min", "xi", (1,)),
        ("reduce_all", "all_true", (None, 0)),
        ("reduce_any", "all_false", (1,)),
        ("argmax", "x", (0, 1)),
        ("argmax", "thin", (1,)),
        ("argmin", "flat", (0,)),
        ("argmin", "xi", (1,)),
    ):
        yield from (_reduction(function, source, axis) for axis in axes)
    for axis in (0, 1):
        yield Case(
            f"reduce_logsumexp axis={axis}",
            f"tf.reduce_logsumexp(x, {axis})",
            f"np.log(np.exp(x - (top := x.max({axis}, keepdims=True))).sum({axis})) + top.ravel()",
            f"x.logsumexp({axis})",
            f"special.logsumexp(x, {axis})",
        )
    for order, axis in ((2, None), (2, 0), (2, 1), (1, 1)):
        yield Case(
            f"norm ord={order} axis={axis}",
            f"tf.norm(x, {order}, {axis})",
            "np.linalg.norm(x)" if axis is None else f"np.linalg.norm(x, {order}, {axis})",
            f"torch.linalg.vector_norm(x, {order}, {axis})",
        )


def _creation_and_shapes() -> Iterator[Case]:
    yield Case("reshape", "tf.reshape(x, (columns, rows))", "x.reshape(columns, rows)", "x.view(columns, rows)")
    yield Case("squeeze", "tf.squeeze(spaced, 1)", "spaced.squeeze(1)", "spaced.squeeze(1)")
    yield Case("expand_dims", "tf.expand_dims(x, 1)", "x[:, None]", "x.unsqueeze(1)")
    yield Case("shape", "tf.shape(x)", "np.array(x.shape, np.int32)", "torch.tensor(x.shape, dtype=torch.int32)")
    yield Case("size", "tf.size(x)", "np.array(x.size, np.int32)", "torch.tensor(x.numel(), dtype=torch.int32)")
    for name in ("constant", "convert_to_tensor"):
        yield Case(name, f"tf.{name}(host)", "host.copy()", "torch.from_numpy(host.copy())", None)
    for name in ("zeros", "ones"):
        # Fresh zeros can be pages that the kernel has yet to hand over, in any library.
        shape = "(rows, columns)"
        yield Case(name, f"tf.{name}({shape})", f"np.{name}({shape}, np.float32)", f"torch.{name}({shape})")
        yield _function(f"{name}_like", "x")._replace(has_gradient=False)
    yield Case("fill", "tf.fill((count,), 2.5)", "np.full(count, 2.5, np.float32)", "torch.full((count,), 2.5)")
    yield Case("range", "tf.range(count)", "np.arange(count, dtype=np.int32)", "torch.arange(count, dtype=torch.int32)")
    yield Case(
        "one_hot",
        "tf.one_hot(labels, columns)",
        "(np.put_along_axis(hot := np.zeros((rows, columns), np.float32), labels[:, None], 1, 1), hot)[1]",
        "torch.zeros(rows, columns).scatter_(1, labels[:, None], 1.0)",
        "jax.nn.one_hot(labels, columns, dtype=np.float32)",
    )


def _permutation(name: str, tf: str, source: str, perm: tuple[int, ...], then: str = "") -> Case:
    return Case(name, tf, f"{source}.transpose{perm}.copy(){then}", f"{source}.permute{perm}.contiguous(){then}")


def _movement() -> Iterator[Case]:
    for source, perm in (
        *((each, (1, 0)) for each in ("x", "x64", "x8", "thin")),
        ("cube", (1, 0, 2)),
        ("cube", (2, 0, 1)),
    ):
        yield _permutation(f"transpose {source} {perm}", f"tf.transpose({source}, {perm})", source, perm)
    yield _permutation(
        "space_to_batch",
        "tf.space_to_batch(images, (2, 2), ((0, 0), (0, 0)))",
        "images.reshape(4, half, 2, half, 2, 3)",
        (2, 4, 0, 1, 3, 5),
        ".reshape(16, half, half, 3)",
    )
    yield _permutation(
        "batch_to_space",
        "tf.batch_to_space(images, (2, 2), ((0, 0), (0, 0)))",
        "images.reshape(2, 2, 1, side, side, 3)",
        (2, 3, 0, 4, 1, 5),
        ".reshape(1, 2 * side, 2 * side, 3)",
    )
    for parts, axis in (("(x, y)", 0), ("(x, y)", 1), ("(thin, thin)", 1)):
        arguments = f"({parts}, {axis})"
        yield Case(
            f"concat {arguments}", f"tf.concat{arguments}", f"np.concatenate{arguments}", f"torch.cat{arguments}"
        )
    yield from (_function("stack", f"(x, y), {axis}", f"axis={axis}") for axis in (0, 2))
    yield from (_function("tile", f"x, {multiples}", str(multiples)) for multiples in ((2, 1), (1, 2)))
    yield Case("slice inner", "x[1:, 1:-1]", "x[1:, 1:-1].copy()", "x[1:, 1:-1].contiguous()")
    yield Case("slice strided", "x[:, ::2]", "x[:, ::2].copy()", "x[:, ::2].contiguous()")
    yield Case("slice reversed", "x[:, ::-1]", "x[:, ::-1].copy()", "x.flip(1)")
    widths = "((1, 2), (2, 1))"
    for mode, torch in (
        ("constant", "F.pad(x, (2, 1, 1, 2))"),
        ("reflect", "F.pad(x[None], (2, 1, 1, 2), 'reflect')[0]"),
        ("symmetric", None),
    ):
        yield Case(f"pad {mode}", f"tf.pad(x, {widths}, '{mode.upper()}')", f"np.pad(x, {widths}, '{mode}')", torch)
    sources = "{0}.where((at := {0}.arange(columns)) < (ends := lengths[:, None]), ends - 1 - at, at)"
    yield Case(
        "reverse_sequence",
        "tf.reverse_sequence(x, lengths, 1, 0)",
        f"np.take_along_axis(x, {sources.format('np')}, 1)",
        f"x.gather(1, {sources.format('torch')})",
    )


def _indexing() -> Iterator[Case]:
    for source, ids, axis in (
        ("x", "row_ids", 0),
        ("x", "column_ids", 1),
        ("flat", "flat_ids", 0),
        ("thin", "thin_ids", 0),
    ):
        yield Case(
            f"gather {source} axis={axis}",
            f"tf.gather({source}, {ids}, axis={axis})",
            f"{source}.take({ids}, {axis})",
            f"{source}.index_select({axis}, {ids})",
        )
    yield Case(
        "gather batch_dims",
        "tf.gather(x, batch_ids, batch_dims=1)",
        "np.take_along_axis(x, batch_ids, 1)",
        "x.gather(1, batch_ids)",
    )
    yield Case("gather_nd", "tf.gather_nd(x, pairs)", "x[pairs[:, 0], pairs[:, 1]]", "x[pairs.unbind(1)]")
    # JAX cannot compile a result whose size depends on the data.
    yield Case(
        "boolean_mask elements", "tf.boolean_mask(x, mask)", "x.compress(mask.ravel())", "x.masked_select(mask)", None
    )
    for source, mask, axis in (("x", "row_mask", 0), ("x", "column_mask", 1), ("thin", "thin_mask", 0)):
        yield Case(
            f"boolean_mask {source} axis={axis}",
            f"tf.boolean_mask({source}, {mask}, {axis})",
            f"{source}.compress({mask}, {axis})",
            f"{source}.index_select({axis}, {mask}.nonzero()[:, 0])",
            None,
        )
    yield Case("where indices", "tf.where(mask)", "np.argwhere(mask)", "mask.nonzero()", None)


def _nn() -> Iterator[Case]:
    def log_softmax(source: str, axis: int) -> str:
        shift = f"(z := {source} - {source}.max({axis}, keepdims=True))"
        return f"({shift} - np.log(np.exp(z).sum({axis}, keepdims=True)))"

    yield Case("relu", "tf.nn.relu(x)", "np.maximum(x, 0)", "x.relu()")
    yield Case("sigmoid", "tf.sigmoid(x)", "1 / (1 + np.exp(-x))", "x.sigmoid()", "jax.nn.sigmoid(x)")
    yield Case("bias_add", "tf.nn.bias_add(x, row)", "x + row", "x + row")
    for source, axis in (("x", 1), ("x", 0), ("thin", 1)):
        yield Case(
            f"softmax {source} axis={axis}",
            f"tf.nn.softmax({source}, {axis})",
            f"(e := np.exp({source} - {source}.max({axis}, keepdims=True))) / e.sum({axis}, keepdims=True)",
            f"{source}.softmax({axis})",
            f"jax.nn.softmax({source}, {axis})",
        )
    yield Case("log_softmax", "tf.nn.log_softmax(x)", log_softmax("x", 1), "x.log_softmax(1)", "jax.nn.log_softmax(x)")
    yield Case(
        "softmax_cross_entropy",
        "tf.nn.softmax_cross_entropy_with_logits(targets, x)",
        f"-(targets * {log_softmax('x', 1)}).sum(1)",
        "F.cross_entropy(x, targets, reduction='none')",
    )
    yield Case(
        "sparse_softmax_cross_entropy",
        "tf.nn.sparse_softmax_cross_entropy_with_logits(labels, x)",
        f"-{log_softmax('x', 1)}[np.arange(rows), labels]",
        "F.cross_entropy(x, labels, reduction='none')",
    )


def _products() -> Iterator[Case]:
    yield _function("matmul", "a, b")
    yield _function("matmul", "a64, a64", "float64")
    yield _function("matmul", "stacked, stacked", "batched")
    yield _function("matmul", "thin, mixing", "thin")
    yield Case("matmul transposed", "tf.matmul(a, b, transpose_b=True)", "a @ b.T", "a @ b.T")


CASES = {
    case.name: case
    for family in (_elementwise, _reductions, _creation_and_shapes, _movement, _indexing, _nn, _products)
    for case in family()
}
