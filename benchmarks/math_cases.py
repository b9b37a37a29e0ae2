"""Cases for the ops suite: elementary and special functions, activations and losses."""

from collections.abc import Iterator

from .op_cases import Case

NUMPY_NAMES = {name: name.replace("a", "arc", 1) for name in ("asin", "acos", "atan", "atan2", "asinh", "atanh")}


def _elementary() -> Iterator[Case]:
    names = "tan", "asin", "acos", "atan", "sinh", "cosh", "asinh", "atanh", "log1p", "expm1", "ceil", "round"
    for name, arguments in (*((name, "x") for name in names), ("atan2", "x, y"), ("angle", "xc"), ("log1p", "x64")):
        numpy = f"np.{NUMPY_NAMES.get(name, name)}({arguments})"
        call = f"{name}({arguments})"
        yield Case(
            f"{name} {arguments}", f"tf.math.{call}", numpy, f"torch.{call}", has_gradient=name not in ("ceil", "round")
        )
    yield Case("clip_by_value", "tf.clip_by_value(x, -0.5, 0.5)", "x.clip(-0.5, 0.5)", "x.clamp(-0.5, 0.5)")
    yield Case("truncatemod int32", "tf.truncatemod(xi, yi)", "np.fmod(xi, yi)", "torch.fmod(xi, yi)")
    yield Case("count_nonzero", "tf.math.count_nonzero(x)", "np.count_nonzero(x)", "torch.count_nonzero(x)")


def _special() -> Iterator[Case]:
    for name, common_name, arguments in (
        ("erf", "erf", "x"),
        ("erf", "erf", "x64"),
        ("erfc", "erfc", "x"),
        ("lgamma", "gammaln", "positive"),
        ("digamma", "digamma", "positive"),
        ("zeta", "zeta", "2.5, positive"),
        ("igamma", "gammainc", "positive, near_one"),
    ):
        call = f"{common_name}({arguments})"
        yield Case(
            f"{name} {arguments}",
            f"tf.math.{name}({arguments})",
            f"special.{call}",
            f"torch.special.{call}",
            has_gradient=name != "igamma",
        )
    arguments = "(positive, near_one, positive * 0.4)"
    yield Case("betainc", f"tf.math.betainc{arguments}", f"special.betainc{arguments}", None, has_gradient=False)


def _networks() -> Iterator[Case]:
    for name, numpy, jax in (
        ("relu6", "x.clip(0, 6)", "relu6(x)"),
        ("elu", "np.where(x < 0, np.expm1(x), x)", "elu(x)"),
        ("softplus", "np.logaddexp(x, 0)", "softplus(x)"),
        ("softsign", "x / (1 + abs(x))", "soft_sign(x)"),
        ("gelu", "x * special.ndtr(x)", "gelu(x, False)"),
        ("silu", "x * special.expit(x)", "silu(x)"),
    ):
        yield Case(name, f"tf.nn.{name}(x)", numpy, f"F.{name}(x)", f"jax.nn.{jax}")
    yield Case("leaky_relu", "tf.nn.leaky_relu(x)", "np.maximum(x, 0.2 * x)", "F.leaky_relu(x, 0.2)")
    yield Case(
        "sigmoid_cross_entropy",
        "tf.nn.sigmoid_cross_entropy_with_logits(targets, x)",
        "np.logaddexp(x, 0) - x * targets",
        "F.binary_cross_entropy_with_logits(x, targets, reduction='none')",
    )
    yield Case("l2_loss", "tf.nn.l2_loss(flat)", "flat @ flat / 2", "flat @ flat / 2")
    yield Case(
        "l2_normalize", "tf.math.l2_normalize(x, 1)", "x / np.linalg.norm(x, axis=1, keepdims=True)", "F.normalize(x)"
    )


CASES = {case.name: case for family in (_elementary, _special, _networks) for case in family()}
