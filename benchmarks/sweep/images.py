"""Recipes for convolutions and pooling. Channels are last in memory everywhere, which is PyTorch's faster layout."""

import math

from .draw import Draw, Forms, recipe

MULTIPLY_ADDS = {"small": 2e4, "medium": 2e7, "large": 1e9}
CHANNELS = {"small": (1, 3, 4, 8), "medium": (1, 3, 16, 21, 32, 64), "large": (3, 32, 64, 100, 128, 256)}


def _in_torch(function: str, arguments: str) -> str:
    return f"F.{function}(x.permute(0, 3, 1, 2), {arguments}).permute(0, 2, 3, 1)"


@recipe("nn.conv2d", "nn.depthwise_conv2d", group="products", dtypes=("float32",))
def _convolution(d: Draw) -> Forms:
    is_depthwise = "depthwise" in d.name
    window, stride = d.choice((3, 3, 5) if is_depthwise else (1, 3, 3, 3, 5)), d.choice((1, 1, 2))
    channels, filters = d.choice(CHANNELS[d.size][is_depthwise:]), d.choice(CHANNELS[d.size][1:])
    work = window**2 * channels * (1 if is_depthwise else filters)
    pixels = min(MULTIPLY_ADDS[d.size] / work, 2 * d.count / max(channels * stride**2, filters))
    batch = max(1, min(d.choice((1, 4, 8, 32)), int(pixels / 16)))
    side = max(2, round(math.sqrt(pixels / batch)))
    d.data("x", (batch, (side - 1) * stride + 1, (side - 1) * stride + 1, channels))
    d.data("w", (window, window, channels, 1 if is_depthwise else filters), role="filter")
    pad, groups = window // 2, channels if is_depthwise else 1
    grouped = f"w.reshape{window, window, 1, channels}" if is_depthwise else "w"
    layouts = "None, None, ('NHWC', 'HWIO', 'NHWC')"
    return Forms(
        f"tf.{d.function}(x, w, {1, stride, stride, 1}, 'SAME')",
        None,
        _in_torch(
            "conv2d", f"w.permute{(2, 3, 0, 1) if is_depthwise else (3, 2, 0, 1)}, None, {stride}, {pad}, 1, {groups}"
        ),
        f"jax.lax.conv_general_dilated(x, {grouped}, {stride, stride}, 'SAME', {layouts}, {groups})",
        flops=2 * work * batch * side**2,
    )


@recipe("nn.max_pool2d", "nn.avg_pool2d", dtypes=("float32",))
def _pooling(d: Draw) -> Forms:
    window, channels = d.choice((2, 2, 3)), d.choice(CHANNELS[d.size])
    batch = max(1, min(d.choice((1, 8, 32)), d.count // (64 * channels)))
    side = max(window, math.isqrt(d.count // (batch * channels)))
    d.data("x", (batch, side, side, channels))
    start, scale = ("-np.inf, jax.lax.max", "") if "max" in d.name else ("0.0, jax.lax.add", f" / {window**2}")
    jax = f"jax.lax.reduce_window(x, {start}, {1, window, window, 1}, (1, 2, 2, 1), 'VALID'){scale}"
    return Forms(f"tf.{d.function}(x, {window}, 2, 'VALID')", None, _in_torch(d.name, f"{window}, 2"), jax)
