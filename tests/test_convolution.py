"""The kernels behind convolutions and pooling: every path and edge, their accuracy and their memory."""

import itertools
import sys

import numpy as np
import pytest

import tfcompat as tf
from helpers import small_integers
from processes import output_of
from table.convolution import convolve, pool


def with_gradients(function, arrays, make_upstream):
    sources = [tf.constant(array) for array in arrays]
    with tf.GradientTape() as tape:
        tape.watch(sources)
        result = function(*sources)
    upstream = make_upstream(tuple(result.shape))
    return result.numpy(), upstream, [each.numpy() for each in tape.gradient(result, sources, tf.constant(upstream))]


def assert_exact_convolution(rng, images, filters, dtype=np.float32, **options):
    """Each gradient is checked by its product with a random direction, which is exact too."""
    x, w = small_integers(rng, images, dtype), small_integers(rng, filters, dtype)
    result, upstream, (dx, dw) = with_gradients(
        lambda x, w: tf.nn.convolution(x, w, **options), [x, w], lambda shape: small_integers(rng, shape, dtype)
    )
    x, w = x.astype(float), w.astype(float)
    u, v = (rng.integers(1, 1000, shape).astype(float) for shape in (images, filters))
    context = images, filters, options
    assert np.array_equal(result, convolve(x, w, **options)), context
    assert np.vdot(dx, u) == np.vdot(upstream, convolve(u, w, **options)), context
    assert np.vdot(dw, v) == np.vdot(upstream, convolve(x, v, **options)), context


def random_window(rng, max_pad):
    """Sizes of an image and a window, strides, padding and a data format."""
    axes = int(rng.integers(1, 4))
    taps = rng.integers(1, 5, axes)
    channels_first = bool(rng.integers(2))
    pads = [[int(rng.integers(max_pad(size) + 1)) for _ in range(2)] for size in taps]
    explicit = [[0, 0], [0, 0], *pads] if channels_first else [[0, 0], *pads, [0, 0]]
    data_format = ("NC{}" if channels_first else "N{}C").format("DHW"[-axes:])
    padding = ["SAME", "VALID", explicit][rng.integers(3)]
    return taps, {"strides": rng.integers(1, 5, axes).tolist(), "padding": padding, "data_format": data_format}


def image_shape(rng, spans, channels, options):
    sizes = (np.where(options["padding"] == "SAME", 1, spans) + rng.integers(7, size=len(spans))).tolist()
    batch = int(rng.integers(1, 4))
    return (batch, channels, *sizes) if options["data_format"].startswith("NC") else (batch, *sizes, channels)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_random_convolutions(dtype):
    rng = np.random.default_rng(0)
    for _ in range(300):
        taps, options = random_window(rng, lambda size: 5)
        dilations = rng.integers(1, 4, len(taps))
        groups, depth, width = (int(rng.choice(choices)) for choices in ([1, 1, 2, 5], [1, 1, 3], [1, 1, 2, 9]))
        images = image_shape(rng, (taps - 1) * dilations + 1, groups * depth, options)
        assert_exact_convolution(
            rng, images, (*taps, depth, groups * width), dtype, dilations=dilations.tolist(), **options
        )


def test_every_tile_and_edge():
    rng = np.random.default_rng(0)
    for pixels, channels in itertools.product([*range(1, 10), 19], [1, 7, 8, 9, 16, 17, 25, 33, 48, 49, 65]):
        assert_exact_convolution(rng, (1, pixels, 3), (2, 3, channels), padding="SAME")
        assert_exact_convolution(rng, (2, pixels, channels), (3, 1, channels), padding="SAME")


@pytest.mark.parametrize(
    ("images", "filters", "options"),
    [
        pytest.param((5, 19, 17, 33), (3, 3, 33, 45), {"padding": "SAME"}, id="winograd"),
        pytest.param(
            (2, 18, 21, 64), (3, 3, 64, 32), {"padding": [[0, 0], [4, 0], [0, 3], [0, 0]]}, id="winograd padded"
        ),
        pytest.param((2, 3, 14, 14, 40), (1, 3, 3, 40, 40), {}, id="winograd by planes"),
        pytest.param((7, 50, 50, 35), (3, 3, 35, 37), {"padding": "SAME"}, id="winograd in slabs"),
        pytest.param((11, 3, 130, 130), (2, 2, 3, 4), {"data_format": "NCHW"}, id="transposed slabs"),
        pytest.param((3, 300, 301, 3), (3, 3, 3, 8), {"strides": 2, "padding": "SAME"}, id="strided slabs"),
        pytest.param((1, 4, 4, 700), (3, 3, 700, 70), {"padding": "SAME"}, id="deep"),
        pytest.param((2, 9, 9, 120), (3, 3, 40, 210), {}, id="groups across parts"),
        pytest.param((2, 30, 30, 200), (3, 3, 1, 200), {"padding": "SAME"}, id="depthwise"),
        pytest.param((1, 40, 1500, 3), (5, 5, 1, 3), {"padding": "SAME"}, id="depthwise by lines"),
        pytest.param((2, 41, 40, 3), (7, 7, 3, 24), {"strides": 2, "padding": "SAME"}, id="thin input"),
        pytest.param(
            (2, 9, 20, 21, 19), (2, 3, 3, 19, 2), {"dilations": [1, 2, 1], "padding": "SAME"}, id="thin output"
        ),
        pytest.param((3, 40, 40, 70), (1, 1, 70, 210), {}, id="pointwise in slabs"),
        pytest.param((1, 2000, 1), (300, 1, 1), {}, id="long filter"),
    ],
)
def test_blocks_and_parts(images, filters, options):
    assert_exact_convolution(np.random.default_rng(0), images, filters, **options)


def test_winograd_is_as_accurate_as_a_direct_sum():
    rng = np.random.default_rng(0)
    x, w = (rng.normal(size=shape).astype(np.float32) for shape in ((2, 16, 16, 128), (3, 3, 128, 64)))
    want = convolve(x.astype(float), w.astype(float))
    assert np.abs(tf.nn.convolution(x, w).numpy() - want).max() < 1e-6 * np.abs(want).max()


def test_an_infinity_stays_one_in_a_large_layer():
    x, w = np.ones((2, 16, 16, 64), np.float32), np.ones((3, 3, 64, 64), np.float32)
    x[1, 7, 8, 5] = np.inf
    result, _, (_, dw) = with_gradients(tf.nn.convolution, [x, w], lambda shape: np.ones(shape, np.float32))
    assert np.array_equal(result, convolve(x, w))
    assert np.array_equal(dw, np.where(np.arange(64)[:, None] == 5, np.inf, 2 * 14 * 14 * w))


@pytest.mark.parametrize("is_mean", [False, True])
def test_random_pools(is_mean):
    rng = np.random.default_rng(0)
    function = tf.nn.avg_pool if is_mean else tf.nn.max_pool
    for _ in range(300):
        taps, options = random_window(rng, lambda size: size - 1)
        options["ksize"] = taps.tolist()
        shape = image_shape(rng, taps, int(rng.choice([1, 3, 8, 21])), options)
        x = rng.permutation(np.prod(shape)).reshape(shape).astype(np.float32)
        result, upstream, (dx,) = with_gradients(
            lambda x, options=options: function(x, **options), [x], lambda shape: small_integers(rng, shape)
        )
        want = pool(x.astype(float), **options, is_mean=is_mean)
        np.testing.assert_allclose(result, want, rtol=1e-6, err_msg=str((shape, options)))
        step = rng.random(shape)  # too small to move a maximum
        change = pool(x + step, **options, is_mean=is_mean) - want
        assert np.vdot(dx, step) == pytest.approx(np.vdot(upstream, change), abs=1e-4), (shape, options)


def test_the_first_nan_gets_the_gradient():
    x = np.float32([1, np.nan, np.inf, np.nan]).reshape(1, 4, 1)
    *_, (dx,) = with_gradients(
        lambda x: tf.nn.max_pool(x, 4, 1, "VALID"), [x], lambda shape: np.ones(shape, np.float32)
    )
    assert dx.ravel().tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize("data_format", ["NHWC", "NCHW"])
def test_batched_jacobians_agree_with_a_loop(data_format):
    rng = np.random.default_rng(0)
    sources = [tf.constant(rng.normal(size=shape)) for shape in ((2, 3, 4, 3), (2, 2, 3, 3))]
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(sources)
        y = tf.nn.conv2d(*sources, 1, "SAME", data_format)
        y = tf.nn.conv2d_transpose(y, sources[1], y.shape, 1, "SAME", data_format)
        y = tf.nn.max_pool(tf.nn.avg_pool(y, 2, 1, "SAME", data_format), 2, 2, "SAME", data_format)
    for got, want in zip(
        tape.jacobian(y, sources), tape.jacobian(y, sources, experimental_use_pfor=False), strict=True
    ):
        np.testing.assert_allclose(got, want, atol=1e-12)


def test_results_do_not_depend_on_the_threads():
    source = """
import hashlib, numpy as np, tfcompat as tf
tf.config.threading.set_intra_op_parallelism_threads({})
rng = np.random.default_rng(0)
sources = [tf.constant(rng.normal(size=shape), tf.float32) for shape in ((6, 33, 33, 40), (3, 3, 40, 40))]
with tf.GradientTape() as tape:
    tape.watch(sources)
    y = tf.nn.conv2d(tf.nn.conv2d(*sources, 1, "SAME"), sources[1], 2, "SAME")
    y = tf.nn.max_pool(tf.nn.avg_pool(y, 3, 1, "SAME"), 3, 2, "SAME")
print([hashlib.sha1(each.numpy()).hexdigest() for each in (y, *tape.gradient(y, sources))])
"""
    assert output_of(source.format(1)) == output_of(source.format(5))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_scratch_memory_does_not_grow_with_the_batch():
    source = """
import re, tfcompat as tf
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
x, w = tf.ones([2000, 32, 32, 32], tf.float16), tf.ones([3, 3, 32, 1], tf.float16)
before = peak()
y = tf.nn.conv2d(x, w, 2, "SAME", "NCHW")
tf.raw_ops.Conv2DBackpropFilter(
    input=x, filter_sizes=w.shape, out_backprop=y, strides=[1, 1, 2, 2], padding="SAME", data_format="NCHW"
)
tf.nn.max_pool(x, 8, 8, "SAME")
print(peak() - before)
"""
    assert float(output_of(source)) < 50, "MiB, for images of 125 MiB"
