"""Convolutions and pooling."""

import functools
import itertools

import numpy as np

from .inputs import FLOATS, INF, NAN, WIDE_FLOATS, Given, data, float16, float32, float64, int8, int32, int64, uint8
from .row import Derivatives, Precision, Row, args, check, refuse

PADS = [[0, 0], [2, 1], [0, 2], [0, 0]]
PADS_CHANNELS_FIRST = [[0, 0], [0, 0], [2, 1], [0, 2]]
ONES, TWOS = [1, 1, 1, 1], [1, 2, 2, 1]


def _taps(x, window, strides, padding, dilations):
    """For each tap: its position, the pixels that it meets in images with channels last, and which are no padding."""
    axes = len(window)
    strides, dilations = (np.broadcast_to(each or 1, axes) for each in (strides, dilations))
    starts = []
    for axis, size in enumerate(x.shape[-axes - 1 : -1]):
        span, stride = (window[axis] - 1) * dilations[axis] + 1, strides[axis]
        total = max((size - 1) // stride * stride + span - size, 0) if padding == "SAME" else 0
        before, after = (total // 2, total - total // 2) if isinstance(padding, str) else padding[axis]
        starts.append(np.arange(-before, size + after - span + 1, stride))
    for tap in itertools.product(*map(range, window)):
        wanted = np.meshgrid(*(starts[i] + tap[i] * dilations[i] for i in range(axes)), indexing="ij")
        clipped = [np.clip(wanted[i], 0, x.shape[i - axes - 1] - 1) for i in range(axes)]
        yield tap, x[(..., *clipped, slice(None))], np.equal(wanted, clipped).all(0)[..., None]


def _with_channels_last(function, x, axes, padding, data_format):
    is_first = (data_format or "").startswith("NC")
    if not isinstance(padding, str):
        padding = padding[2:] if is_first else padding[1:-1]
    if not is_first:
        return function(x, padding)
    return np.moveaxis(function(np.moveaxis(x, -axes - 1, -1), padding), -1, -axes - 1)


def convolve(x, filters, strides=None, padding="VALID", data_format=None, dilations=None):
    *window, depth, _ = filters.shape

    def channels_last(x, padding):
        total, groups = 0, x.shape[-1] // depth
        for tap, pixels, is_inside in _taps(x, window, strides, padding, dilations):
            pairs = zip(
                np.split(np.where(is_inside, pixels, 0), groups, -1), np.split(filters[tap], groups, -1), strict=True
            )
            total = total + np.concatenate([group @ weights for group, weights in pairs], -1)
        return total

    return _with_channels_last(channels_last, x, len(window), padding, data_format)


def pool(x, ksize, strides, padding, data_format=None, *, is_mean):
    def channels_last(x, padding):
        _, pixels, is_inside = zip(*_taps(x, np.broadcast_to(ksize, x.ndim - 2), strides, padding, 1), strict=True)
        is_inside = np.array(is_inside)[:, None]
        return np.mean(pixels, 0, where=is_inside) if is_mean else np.max(pixels, 0, where=is_inside, initial=-INF)

    return _with_channels_last(channels_last, x, x.ndim - 2, padding, data_format)


def _raw(name, *inputs, **options):
    """A row of a raw op whose inputs, then `strides` and `padding`, are given by position."""

    def row(*groups):
        def function(tf, *values, **keywords):
            return getattr(tf.raw_ops, name)(
                **dict(zip((*inputs, "strides", "padding"), values, strict=True)), **keywords
            )

        return Row(f"raw_ops.{name}", *groups, function=function, **{"precision": Precision.SUMMED, **options})

    return row


def _maximum_gradient(name):
    def function(tf, x, grad, ksize, strides, padding, **keywords):
        window = {"ksize": ksize, "strides": strides, "padding": padding, **keywords}
        pooled = tf.stop_gradient(tf.raw_ops.MaxPool(input=x, **window))
        return getattr(tf.raw_ops, name)(orig_input=x, orig_output=pooled, grad=grad, **window)

    return function


IMAGES, FILTERS = data(2, 7, 6, 3), data(3, 2, 3, 5)
SUMS = {"precision": Precision.SUMMED}
CONVOLUTION = {"reference": convolve, **SUMS}
# TensorFlow has no gradients on the CPU for groups or dilations, nor pooling of float64 over three axes.
BY_DIFFERENCES = {"derivatives": Derivatives.DIFFERENCES}
VALUES_ONLY = {"derivatives": Derivatives.NONE}

POOLS = (
    *(
        args(IMAGES, *window, padding)
        for window in ((2, 2), (3, 2), (3, 1), (2, 3), ([4, 1], [1, 2]))
        for padding in ("SAME", "VALID")
    ),
    args(IMAGES, [1, 2, 3, 1], [1, 3, 1, 1], "SAME"),
    args(data(2, 9, 3), 3, 2, "SAME"),
    *(args(data(2, 5, 5, channels), 3, 2, "SAME") for channels in (1, 8, 17, 35)),
)
EMPTY_POOLS = args(data(0, 4, 4, 2), 2, 2, "VALID"), args(data(1, 2, 2, 1), 3, 1, "VALID")
POOLS_FOR_NUMPY = (
    args(IMAGES, 9, 1, "SAME"),  # TensorFlow's gradient of a mean is wrong for windows larger than the image.
    args(data(2, 3, 7, 6), 3, 2, "SAME", "NCHW"),
    args(data(2, 3, 7), 2, 2, "VALID", "NCW"),
    args(data(2, 3, 4, 5, 6), [2, 3, 2], [2, 1, 2], "SAME", "NCDHW"),
    args(data(2, 5, 4, 5, 3), 2, 2, "SAME"),
)
BAD_POOLS = (
    args(IMAGES, 0, 1, "VALID"),
    args(IMAGES, 2, 0, "VALID"),
    args(IMAGES, 9, 1, "VALID"),
    args(IMAGES, [2, 2, 2], 1, "VALID"),
    args(IMAGES, [2, 1, 1, 1], 1, "VALID"),
    args(IMAGES, [1, 2, 2, 3], [1, 1, 1, 3], "VALID"),
    args(IMAGES, 2, 2, "same"),
    args(data(4, 4), 2, 2, "SAME"),
)

ROWS = [
    Row(
        "nn.conv2d",
        check(args(IMAGES, FILTERS, 1, "SAME"), dtypes=(*FLOATS, int32)),
        check(
            *(
                args(IMAGES, FILTERS, strides, padding)
                for strides in (None, 2, [3, 1], [1, 4, 5, 1])
                for padding in ("VALID", "SAME", PADS)
            ),
            args(IMAGES, data(1, 1, 3, 4), 1, "VALID"),
            args(IMAGES, data(1, 1, 3, 4), 2, "SAME"),
            args(IMAGES, data(9, 8, 3, 2), 1, "SAME"),
            args(data(2, 3, 4, 4, 2), data(2, 2, 2, 3), 1, "SAME"),
        ),
        check(
            args(IMAGES, FILTERS, 1, "SAME", dilations=2),
            args(IMAGES, FILTERS, 2, "VALID", dilations=[2, 3]),
            args(IMAGES, FILTERS, [3, 2], PADS, dilations=[1, 2, 4, 1]),
            args(data(2, 5, 6, 6), data(3, 3, 2, 9), 2, "SAME"),
            args(IMAGES, data(3, 3, 1, 3), 1, "SAME"),
            args(IMAGES, data(3, 3, 1, 6), 1, "SAME"),
            args(data(2, 5, 6, 37), data(3, 3, 1, 37), 2, "SAME"),
            **BY_DIFFERENCES,
        ),
        check(
            args(data(2, 3, 7, 6), FILTERS, 2, "SAME", "NCHW"),
            args(data(2, 3, 7, 6), FILTERS, 1, PADS_CHANNELS_FIRST, "NCHW"),
            args(data(2, 2, 3, 4, 4), FILTERS, 1, "VALID", "NCHW"),
            args(IMAGES, FILTERS, 1, "SAME", dilations=2**30),
            args(IMAGES, FILTERS, 2**31 - 1, "SAME"),
            dtypes=(float16, float32),
            by_numpy=True,
        ),
        check(
            args(data(0, 4, 4, 3), FILTERS, 1, "SAME"),
            args(data(1, 0, 4, 3), FILTERS, 1, "SAME"),
            args(data(1, 2, 4, 3), FILTERS, 1, "VALID"),
            args(IMAGES, data(1, 1, 3, 0), 1, "SAME"),
            **BY_DIFFERENCES,
        ),
        check(args(Given(np.ones((1, 2, 2, 1))), Given(np.full((2, 2, 1, 1), INF)), 1, "SAME"), **VALUES_ONLY),
        check(
            args(data(9, 33, 31, 3), data(5, 5, 3, 20), 2, "SAME"),
            args(data(3, 15, 14, 67), data(3, 3, 67, 41), 1, "SAME"),
            args(data(2, 9, 9, 300), data(1, 1, 300, 130), 1, "VALID"),
            dtypes=WIDE_FLOATS,
        ),
        refuse(
            args(data(7, 6, 3), FILTERS, 1, "SAME"),
            args(IMAGES, data(3, 3, 5), 1, "SAME"),
            args(IMAGES, data(1, 1, 2, 2), 1, "SAME"),
            args(IMAGES, data(1, 1, 1, 2), 1, "SAME"),
            args(IMAGES, data(1, 1, 0, 2), 1, "SAME"),
            args(IMAGES, data(0, 1, 3, 2), 1, "SAME"),
            args(IMAGES, data(9, 1, 3, 2), 1, "VALID"),
            args(IMAGES, data(1, 1, 3, 2, dtype=float64), 1, "SAME"),
            *(args(IMAGES, FILTERS, strides, "SAME") for strides in (0, -1, [1, 1, 1], [2, 1, 1, 1])),
            *(
                args(IMAGES, FILTERS, 1, padding)
                for padding in ("same", PADS[1:3], PADS_CHANNELS_FIRST, [[0, 0], [-1, 0], [0, 0], [0, 0]])
            ),
            args(IMAGES, FILTERS, 1, "SAME", "NWC"),
            args(IMAGES, FILTERS, 1, "SAME", dilations=0),
        ),
        refuse(args(IMAGES, FILTERS, 1, "SAME"), dtypes=(int64,)),
        **CONVOLUTION,
    ),
    Row(
        "nn.conv1d",
        check(args(data(2, 9, 3), data(4, 3, 2), 2, "SAME"), args(data(2, 9, 3), data(2, 3, 2), [1, 3, 1], "VALID")),
        check(
            args(data(2, 3, 9), data(3, 3, 2), 1, "SAME", "NCW", 2),
            args(data(1, 30_011, 1), data(7, 1, 1), 1, "SAME"),
            by_numpy=True,
        ),
        refuse(args(data(9, 3), data(4, 3, 2), 1, "SAME"), args(data(2, 9, 3), data(4, 3, 2), 1, "SAME", "NW")),
        **CONVOLUTION,
    ),
    Row(
        "nn.conv3d",
        check(
            *(args(data(2, 4, 5, 6, 2), data(2, 3, 2, 2, 3), [1, 2, 1, 3, 1], padding) for padding in ("SAME", "VALID"))
        ),
        check(args(data(2, 2, 4, 5, 6), data(2, 3, 2, 2, 3), 1, "SAME", "NCDHW", [2, 1, 2]), by_numpy=True),
        refuse(args(IMAGES, FILTERS, [1, 1, 1, 1, 1], "SAME")),
        **CONVOLUTION,
    ),
    Row(
        "nn.convolution",
        check(
            args(data(2, 9, 3), data(4, 3, 2)),
            args(IMAGES, FILTERS, 2, "SAME", "NHWC"),
            args(data(1, 3, 4, 3, 2), data(2, 2, 2, 2, 3), data_format="NDHWC"),
        ),
        check(
            args(IMAGES, FILTERS, padding="SAME", dilations=[2, 1]),
            args(data(2, 2, 9, 3), data(4, 3, 2)),
            **BY_DIFFERENCES,
        ),
        refuse(args(data(1, 4), data(2, 2)), args(IMAGES, FILTERS, data_format="NWC")),
        **CONVOLUTION,
    ),
    Row(
        "nn.depthwise_conv2d",
        check(
            args(IMAGES, FILTERS, TWOS, "SAME"),
            args(IMAGES, data(3, 3, 3, 1), ONES, PADS),
            args(IMAGES, FILTERS, ONES, "SAME", dilations=[2, 2]),
        ),
        refuse(
            args(data(2, 7, 6, 15), FILTERS, ONES, "SAME"),
            args(IMAGES, data(3, 3, 3), ONES, "SAME"),
            raises="InvalidArgumentError",
        ),
        derivatives=Derivatives.NO_SECOND_TENSORFLOW,
        **SUMS,
    ),
    Row(
        "nn.separable_conv2d",
        check(args(IMAGES, FILTERS, data(1, 1, 15, 4), TWOS, "SAME")),
        refuse(args(IMAGES, FILTERS, data(2, 1, 15, 4), TWOS, "SAME")),
        derivatives=Derivatives.NO_SECOND_TENSORFLOW,
        **SUMS,
    ),
    Row(
        "nn.conv2d_transpose",
        check(
            args(data(2, 4, 3, 5), FILTERS, [2, 7, 6, 3], 2),
            args(data(2, 4, 3, 5), FILTERS, Given([2, 8, 5, 3], int32), 2),
            args(data(2, 2, 2, 5), FILTERS, [2, 9, 7, 3], 4, "VALID"),
            args(data(2, 4, 4, 5), FILTERS, [2, 7, 6, 3], 2, PADS),
        ),
        refuse(
            *(
                args(data(2, 4, 3, 5), FILTERS, shape, 2)
                for shape in ([2, 9, 6, 3], [1, 7, 6, 3], [-1, 7, 6, 3], [7, 6], [2, 7, 6, 4])
            )
        ),
        **SUMS,
    ),
    Row("nn.conv1d_transpose", check(args(data(2, 4, 5), data(3, 2, 5), [2, 8, 2], 2)), **SUMS),
    Row("nn.conv3d_transpose", check(args(data(1, 2, 2, 3, 2), data(2, 3, 2, 3, 2), [1, 4, 3, 6, 3], 2)), **SUMS),
    Row(
        "nn.conv_transpose",
        check(args(data(2, 4, 5), data(3, 2, 5), [2, 8, 2], 2), args(data(2, 4, 3, 5), FILTERS, [2, 7, 6, 3], 2)),
        **SUMS,
    ),
    _raw("Conv2D", "input", "filter")(
        check(
            args(IMAGES, FILTERS, TWOS, "SAME"),
            args(IMAGES, FILTERS, ONES, "EXPLICIT", explicit_paddings=np.ravel(PADS).tolist()),
        ),
        check(args(IMAGES, FILTERS, ONES, "VALID", dilations=TWOS), **BY_DIFFERENCES),
        refuse(
            args(IMAGES, FILTERS, [1, 1], "SAME"),
            args(IMAGES, FILTERS, ONES, "EXPLICIT"),
            args(data(1, 2, 7, 6, 3), FILTERS, ONES, "SAME"),
        ),
    ),
    _raw("Conv2DBackpropInput", "input_sizes", "filter", "out_backprop")(
        check(args([2, 7, 6, 3], FILTERS, data(2, 4, 3, 5), TWOS, "SAME"), dtypes=(*FLOATS, int32)),
        check(args([7, 6], FILTERS, data(2, 5, 5, 5), ONES, "VALID"), **BY_DIFFERENCES),
        refuse(
            args([2, 7, 6, 3], FILTERS, data(2, 4, 3, 4), TWOS, "SAME"),
            args([2, 7, 6], FILTERS, data(2, 4, 3, 5), TWOS, "SAME"),
        ),
    ),
    _raw("Conv2DBackpropFilter", "input", "filter_sizes", "out_backprop")(
        check(args(IMAGES, [3, 2, 3, 5], data(2, 4, 3, 5), TWOS, "SAME"), dtypes=FLOATS),
        check(args(data(0, 7, 6, 3), [3, 2, 3, 5], data(0, 4, 3, 5), TWOS, "SAME"), **VALUES_ONLY),
        refuse(
            args(IMAGES, [3, 2, 3, 5], data(2, 4, 4, 5), TWOS, "SAME"),
            args(IMAGES, [3, 2, 3], data(2, 4, 3, 5), TWOS, "SAME"),
        ),
    ),
    _raw("Conv3D", "input", "filter")(check(args(data(1, 3, 4, 3, 2), data(2, 2, 2, 2, 3), [1, 1, 2, 1, 1], "SAME"))),
    _raw("Conv3DBackpropInputV2", "input_sizes", "filter", "out_backprop")(
        check(args([1, 3, 4, 3, 2], data(2, 2, 2, 2, 3), data(1, 3, 2, 3, 3), [1, 1, 2, 1, 1], "SAME"))
    ),
    _raw("Conv3DBackpropFilterV2", "input", "filter_sizes", "out_backprop")(
        check(args(data(1, 3, 4, 3, 2), [2, 2, 2, 2, 3], data(1, 3, 2, 3, 3), [1, 1, 2, 1, 1], "SAME"))
    ),
    Row(
        "nn.max_pool",
        check(*POOLS, args(IMAGES, 3, 2, PADS)),
        check(args(IMAGES, 3, 2, "SAME"), dtypes=(*FLOATS, int8, uint8, int32, int64)),
        check(*EMPTY_POOLS, args(data(2, 3, 3, 6), [1, 1, 1, 3], [1, 1, 1, 3], "VALID"), **BY_DIFFERENCES),
        check(*POOLS_FOR_NUMPY, args(data(2, 3, 7, 6), 3, 2, PADS_CHANNELS_FIRST, "NCHW"), by_numpy=True),
        check(
            args(data(2, 7, 6, 11, mixed_in=(NAN, INF, -INF)), 2, 1, "SAME"),
            by_numpy=True,
            dtypes=FLOATS,
            **VALUES_ONLY,
        ),
        check(
            args(Given(np.arange(72).reshape(1, 4, 6, 3) % 2), 3, 1, "SAME"), derivatives=Derivatives.FIRST_TENSORFLOW
        ),
        check(args(data(5, 41, 39, 19), 3, 2, "SAME")),
        refuse(*BAD_POOLS, args(IMAGES, 2, 2, PADS), args(IMAGES, [1, 1, 1, 2], [1, 1, 1, 2], "VALID")),
        reference=functools.partial(pool, is_mean=False),
        derivatives=Derivatives.NO_SECOND_TENSORFLOW,
        **SUMS,
    ),
    Row(
        "nn.avg_pool",
        check(*POOLS, args(data(5, 41, 39, 19), 3, 2, "SAME")),
        check(args(IMAGES, 3, 2, "SAME"), dtypes=FLOATS),
        check(*EMPTY_POOLS, **BY_DIFFERENCES),
        check(*POOLS_FOR_NUMPY, args(data(1, 301, 299, 2, low=1), [301, 299], 1000, "VALID"), by_numpy=True),
        refuse(*BAD_POOLS),
        refuse(args(IMAGES, 2, 2, "SAME"), dtypes=(int32,)),
        reference=functools.partial(pool, is_mean=True),
        **SUMS,
    ),
    *(
        Row(
            f"nn.{kind}_pool{axes}d",
            check(args(data(2, *[5] * axes, 3), 3, 2, "SAME"), **BY_DIFFERENCES),
            refuse(args(data(2, *[5] * axes), 3, 2, "SAME")),
            **SUMS,
        )
        for kind in ("max", "avg")
        for axes in (1, 2, 3)
    ),
    Row(
        "nn.pool",
        check(
            *(args(IMAGES, [3, 2], kind, [2, 1], "SAME") for kind in ("MAX", "AVG")),
            *(args(IMAGES, [3, 2], kind, dilations=[2, 3]) for kind in ("MAX", "AVG")),
            **BY_DIFFERENCES,
        ),
        refuse(args(IMAGES, [2, 2], "MIN"), args(IMAGES, [2, 2], "MAX", padding="SAME", dilations=[2, 2])),
        **SUMS,
    ),
    *(
        _raw(name, source, "ksize", **BY_DIFFERENCES)(
            check(args(data(2, *[5] * axes, 3), [1, *[3] * axes, 1], [1, *[2] * axes, 1], "SAME"))
        )
        for name, source, axes in (
            ("MaxPool", "input", 2),
            ("AvgPool", "value", 2),
            ("MaxPool3D", "input", 3),
            ("AvgPool3D", "input", 3),
        )
    ),
    _raw("AvgPoolGrad", "orig_input_shape", "grad", "ksize")(
        check(args([2, 7, 6, 3], data(2, 4, 3, 3), [1, 3, 3, 1], TWOS, "SAME"))
    ),
    Row(
        "raw_ops.MaxPoolGrad",
        check(args(IMAGES, data(2, 4, 3, 3), [1, 3, 3, 1], TWOS, "SAME"), dtypes=(*WIDE_FLOATS, int8, int32)),
        check(
            args(IMAGES, data(2, 4, 3, 3), [1, 3, 3, 1], TWOS, "EXPLICIT", explicit_paddings=np.ravel(PADS).tolist()),
            **BY_DIFFERENCES,
        ),
        refuse(args(IMAGES, data(2, 4, 4, 3), [1, 3, 3, 1], TWOS, "SAME")),
        function=_maximum_gradient("MaxPoolGrad"),
        **SUMS,
    ),
    Row(
        "raw_ops.MaxPoolGradGrad",
        check(args(IMAGES, IMAGES, [1, 3, 3, 1], TWOS, "SAME"), dtypes=(*FLOATS, int32)),
        refuse(args(IMAGES, data(2, 4, 3, 3), [1, 3, 3, 1], TWOS, "SAME")),
        function=_maximum_gradient("MaxPoolGradGrad"),
    ),
]
