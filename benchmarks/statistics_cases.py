"""Cases of the ops suite for sorting, searching, repeating, moments and quantiles."""

from collections.abc import Iterator

from .op_cases import Case


def _cases() -> Iterator[Case]:
    for label, data in (("rows", "x"), ("flat", "flat"), ("thin", "thin"), ("float64", "x64")):
        yield Case(f"sort {label}", f"tf.sort({data})", f"np.sort({data})", f"torch.sort({data})[0]")
        yield Case(
            f"argsort {label}",
            f"tf.cast(tf.argsort({data}), tf.int64)",
            f"np.argsort({data}, stable=True)",
            f"torch.argsort({data}, stable=True)",
        )
    yield Case(
        "searchsorted",
        "tf.searchsorted(tf.sort(row), flat, out_type=tf.int64)",
        "np.searchsorted(np.sort(row), flat)",
        "torch.searchsorted(torch.sort(row)[0], flat)",
    )
    for axis in (0, 1, None):
        yield Case(
            f"reduce_variance {axis}",
            f"tf.math.reduce_variance(x, {axis})",
            f"np.var(x, {axis})",
            f"torch.var(x, {axis}, correction=0)",
        )
    for axis in (0, 1):
        yield Case(f"roll {axis}", f"tf.roll(x, 3, {axis})", f"np.roll(x, 3, {axis})", f"torch.roll(x, 3, {axis})")
        yield Case(
            f"repeat {axis}", f"tf.repeat(x, 2, {axis})", f"np.repeat(x, 2, {axis})", f"x.repeat_interleave(2, {axis})"
        )
    yield Case(
        "cumulative_logsumexp",
        "tf.math.cumulative_logsumexp(x, 1)",
        "np.logaddexp.accumulate(x, 1)",
        "torch.logcumsumexp(x, 1)",
        "jax.lax.cumlogsumexp(x, 1)",
    )
    yield Case(
        "xlogy", "tf.math.xlogy(x, positive)", "np.where(x == 0, 0, x * np.log(positive))", "torch.xlogy(x, positive)"
    )
    yield Case(
        "log_sigmoid",
        "tf.math.log_sigmoid(x)",
        "-np.logaddexp(0, -x)",
        "torch.nn.functional.logsigmoid(x)",
        "jax.nn.log_sigmoid(x)",
    )


CASES = {case.name: case for case in _cases()}
