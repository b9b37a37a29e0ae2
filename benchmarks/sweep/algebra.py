"""Recipes for matrix products, factorisations and Fourier transforms."""

import math

import numpy as np

from .draw import Draw, Forms, Shape, recipe

PRODUCT_DTYPES = ("float32", "float64", "complex64")
WIDE_FLOATS = ("float32", "float64")
MULTIPLY_ADDS = {"small": 3e3, "medium": 1e7, "large": 2e9}


def _sides(d: Draw) -> tuple[Shape, int, int, int]:
    """A batch shape, m, k and n: square, or with one or two thin sides, or a stack of small matrices."""
    work = MULTIPLY_ADDS[d.size] * d.rng.uniform(0.5, 2)
    style = d.choice(("square", "square", "thin", "thinner", "stack"))
    if style == "stack":
        m, k, n = (d.choice((3, 4, 8, 9) if d.size == "small" else (3, 8, 17, 33, 64)) for _ in range(3))
        return (max(2, int(min(work / (m * k * n), d.count / max(m * k, k * n, m * n)))),), m, k, n
    sides = [d.choice((1, 3, 10, 16, 33)) for _ in range({"square": 0, "thin": 1, "thinner": 2}[style])]
    while len(sides) < 3:
        left = 3 - len(sides)
        longest = d.count / max(sides) if style == "thinner" else math.sqrt(2 * d.count)
        even = (work / math.prod(sides)) ** (1 / left)
        sides.append(max(2, int(min(even, longest) * d.rng.uniform(0.7, 1.4))))
    m, k, n = d.rng.permutation(sides).tolist()
    return (), m, k, n


def _flops(d: Draw, *sides: int) -> float:
    return 2 * math.prod(sides) * {"float32": 1, "float64": 2, "complex64": 4}[d.dtype]


@recipe("matmul", "operator_matmul", group="products", dtypes=PRODUCT_DTYPES)
def _matmul(d: Draw) -> Forms:
    batch, m, k, n = _sides(d)
    flips_a, flips_b = (d.name == "matmul" and d.between(1, 3) == 1 for _ in range(2))
    d.data("a", (*batch, *((k, m) if flips_a else (m, k))))
    d.data("b", (*d.choice((batch, batch, ())), *((n, k) if flips_b else (k, n))))
    peer = f"a{'.mT' * flips_a} @ b{'.mT' * flips_b}"
    call = f"tf.matmul(a, b, {flips_a}, {flips_b})" if d.name == "matmul" else "a @ b"
    return Forms(call, peer, peer, flops=_flops(d, *batch, m, k, n))


@recipe("linalg.matvec", group="products", dtypes=PRODUCT_DTYPES)
def _matvec(d: Draw) -> Forms:
    d.data("b", d.data("a", d.shape(2, 2))[1:])
    return Forms("tf.linalg.matvec(a, b)", "a @ b", "a @ b")


@recipe("tensordot", group="products", dtypes=PRODUCT_DTYPES)
def _tensordot(d: Draw) -> Forms:
    axis = d.axis(shape := d.data("a", d.shape(2, 4)))
    columns = d.choice((3, 10, 33)) if shape[axis] > 8 else 3
    d.data("b", (shape[axis], min(columns, max(1, 4 * d.count // shape[axis]))))
    call = f"tensordot(a, b, ([{axis}], [0]))"
    return Forms(f"tf.{call}", f"np.{call}", f"torch.{call}", flops=_flops(d, *shape, d.inputs["b"].shape[1]))


@recipe("einsum", group="products", dtypes=PRODUCT_DTYPES)
def _einsum(d: Draw) -> Forms:
    batch, m, k, n = _sides(d)
    sides = {"b": math.prod(batch), "i": m, "j": k, "k": n}
    equation = d.choice(("bij,bkj->bik", "bij,jk->bik", "ibj,bjk->bik") if batch else ("ij,kj->ki", "ji,jk->ik"))
    for name, labels in zip("ab", equation.partition("->")[0].split(","), strict=True):
        d.data(name, tuple(sides[label] for label in labels))
    call = f"einsum('{equation}', a, b"
    numpy = f"np.ascontiguousarray(np.{call}, optimize={d.size != 'small'}))"
    flops = _flops(d, *sides.values())
    return Forms(f"tf.{call})", numpy, f"torch.{call}).contiguous()", f"np.{call})", flops=flops)


def _definite(d: Draw) -> Shape:
    """One well-conditioned symmetric matrix, or a stack of small ones."""
    side = d.choice(({"small": 9, "medium": 301, "large": 1001}[d.size], d.choice((3, 4, 8, 9))))
    shape = (side, side) if side > 9 else (max(1, min(d.count, 10**6) // side**2), side, side)

    def make(rng: np.random.Generator) -> np.ndarray:
        square = rng.uniform(-1, 1, shape)
        return ((square + square.swapaxes(-1, -2)) / (2 * side) + np.eye(side)).astype(d.dtype)

    return d.add("a", shape, make, "data")


@recipe(*(f"linalg.{name}" for name in ("inv", "det", "slogdet", "cholesky")), group="solvers", dtypes=WIDE_FLOATS)
@recipe("linalg.eigvalsh", "linalg.solve", group="solvers", dtypes=WIDE_FLOATS)
def _factorization(d: Draw) -> Forms:
    """The libraries differ in which triangle of a symmetric matrix gets its gradient, so those are not timed."""
    shape = _definite(d)
    if d.name == "solve":
        d.data("b", (*shape[:-1], d.choice((1, shape[-1]))))
    call = f"{d.function}({', '.join(d.inputs)})" + "[1]" * (d.name == "slogdet")
    return Forms(f"tf.{call}", f"np.{call}", f"torch.{call}", has_gradient=d.name not in ("cholesky", "eigvalsh"))


@recipe("linalg.qr", "linalg.svd", group="solvers", dtypes=WIDE_FLOATS)
def _orthogonal(d: Draw) -> Forms:
    """Only the results whose signs every library agrees on are compared."""
    _definite(d)
    if d.name == "qr":
        return Forms(*(f"abs({library}.linalg.qr(a)[1])" for library in ("tf", "np", "torch")), has_gradient=False)
    return Forms("tf.linalg.svd(a)[0]", "np.linalg.svd(a)[1]", "torch.linalg.svd(a)[1]", has_gradient=False)


@recipe("signal.fft", "signal.ifft", "signal.fft2d", group="solvers", dtypes=("complex64", "complex128"))
@recipe("signal.rfft", group="solvers", dtypes=WIDE_FLOATS)
def _fourier(d: Draw) -> Forms:
    length = d.choice((16, 30) if d.size == "small" else (64, 400, 512, 1000, 1024, 4096))
    rows = max(1, d.count // length)
    d.data("x", (1 << rows.bit_length() - 1 if d.name == "fft2d" else rows, length))
    call = f"fft.{d.name.removesuffix('d')}(x)"
    return Forms(f"tf.{d.function}(x)", f"np.{call}", f"torch.{call}", has_gradient=d.is_complex)
