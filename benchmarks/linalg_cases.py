"""Cases for the ops suite: factorisations, Einstein summation and Fourier transforms."""

from collections.abc import Iterator

from .op_cases import Case


def _factorizations() -> Iterator[Case]:
    for a, rhs in (("definite", "a64"), ("definite_stack", "stacked")):
        for name in ("cholesky", "inv", "eigvalsh"):
            yield Case(f"{name} {a}", *(f"{library}.linalg.{name}({a})" for library in ("tf", "np", "torch")))
        # These are the results that every library gives the same signs.
        for name, part in (("slogdet", 1), ("eigh", 0), ("qr", 1)):
            yield Case(f"{name} {a}", *(f"{library}.linalg.{name}({a})[{part}]" for library in ("tf", "np", "torch")))
        yield Case(f"solve {a}", *(f"{library}.linalg.solve({a}, {rhs})" for library in ("tf", "np", "torch")))


def _others() -> Iterator[Case]:
    for equation, operands in (("bij,bkj->bik", "stacked, stacked"), ("ij,kj->ki", "a, b"), ("ij,ij->i", "x, y")):
        call = f"einsum('{equation}', {operands}"
        yield Case(f"einsum {equation}", f"tf.{call})", f"np.{call}, optimize=True)", f"torch.{call})")
    yield Case("fft", "tf.signal.fft(xc)", "np.fft.fft(xc)", "torch.fft.fft(xc)")
    yield Case("rfft", "tf.signal.rfft(x)", "np.fft.rfft(x)", "torch.fft.rfft(x)")


CASES = {case.name: case for family in (_factorizations, _others) for case in family()}
