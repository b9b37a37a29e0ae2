"""The networks suite: convolutions and pooling forward and backward, matrix products, and an epoch of training.

Images have their channels last in memory in every library, which is also PyTorch's faster layout.
"""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .job import Job, Timed
from .libraries import Library

Step = Callable[[], list[Any]]
Shape = tuple[int, ...]

# The images, the filter and the stride.
CONVOLUTIONS = {
    "small": [
        ((1, 8, 8, 1), (3, 3, 1, 8), 1),
        ((32, 8, 8, 1), (3, 3, 1, 16), 1),
        ((32, 4, 4, 16), (3, 3, 16, 32), 1),
        ((4, 8, 8, 32), (3, 3, 32, 32), 2),
    ],
    "medium": [
        ((32, 28, 28, 1), (5, 5, 1, 32), 1),
        ((32, 14, 14, 32), (3, 3, 32, 64), 1),
        ((16, 33, 33, 3), (3, 3, 3, 21), 2),
        ((1, 256, 256, 1), (5, 5, 1, 1), 1),
        ((8, 28, 28, 96), (3, 3, 1, 96), 1),
    ],
    "large": [
        ((8, 224, 224, 3), (7, 7, 3, 64), 2),
        ((8, 56, 56, 64), (3, 3, 64, 64), 1),
        ((8, 56, 56, 64), (1, 1, 64, 256), 1),
        ((8, 56, 56, 128), (3, 3, 128, 128), 2),
        ((8, 14, 14, 256), (3, 3, 256, 256), 1),
        ((8, 14, 14, 1024), (1, 1, 1024, 256), 1),
        ((8, 7, 7, 512), (3, 3, 512, 512), 1),
        ((1, 7, 7, 512), (3, 3, 512, 512), 1),
    ],
}
POOLED_IMAGES = {"small": [(2, 8, 8, 4)], "medium": [(32, 14, 14, 16), (4, 90, 90, 3)], "large": [(12, 112, 112, 64)]}
POOLING_WINDOWS = (2, 2), (3, 2)
# The batch axes, then m, k and n.
PRODUCTS = {
    "small": [(4, 4, 4), (16, 16, 16), (33, 31, 35), (64, 64, 64), (1, 128, 128), (32, 4, 4, 4)],
    "medium": [
        (128, 128, 128),
        (257, 255, 259),
        (500, 500, 500),
        (10_000, 16, 16),
        (1000, 1000, 1),
        (8, 20_000, 8),
        (64, 32, 32, 32),
    ],
    "large": [(1000, 1000, 1000), (2000, 2000, 2000), (200_000, 64, 10), (16, 2000, 2000), (24, 256, 64, 256)],
}
# The network of examples/train_cnn.py, on as many images as it trains on.
WEIGHT_SHAPES = (3, 3, 1, 16), (3, 3, 16, 32), (128, 10)
BATCHES, BATCH_SIZE, RATE = 42, 32, 0.1


def _random(rng: np.random.Generator, *shapes: Shape) -> list[np.ndarray]:
    return [rng.standard_normal(shape, np.float32) for shape in shapes]


def _to_torch(library: Library, images: np.ndarray, *filters: np.ndarray) -> list[Any]:
    """In PyTorch's order of axes, with the channels still last in memory."""
    arrays = images, *(each.transpose(3, 0, 1, 2).copy() for each in filters)
    return [library.from_numpy(array).permute(0, 3, 1, 2) for array in arrays]


def _layer(library: Library, layer: Callable[..., Any], arrays: list[np.ndarray], is_backward: bool) -> Timed:
    """Times a layer of images and perhaps a filter, with `is_backward` followed by the gradients of both."""
    is_torch = library.dialect == "torch"
    sources = _to_torch(library, *arrays) if is_torch else list(map(library.from_numpy, arrays))
    upstream = layer(*sources) * 0.5

    def forward() -> list[Any]:
        return [layer(*sources)]

    def tf_backward() -> list[Any]:
        with library.modules["tf"].GradientTape() as tape:
            tape.watch(sources)
            output = layer(*sources)
        return tape.gradient(output, sources, upstream)

    def torch_backward() -> list[Any]:
        return library.modules["torch"].autograd.grad(layer(*sources), sources, upstream)

    step: Step = (torch_backward if is_torch else tf_backward) if is_backward else forward
    if is_torch and is_backward:
        sources = [source.requires_grad_() for source in sources]
    if library.dialect == "jax":
        jax = library.modules["jax"]
        compiled = jax.jit(lambda g, *x: list(jax.vjp(layer, *x)[1](g)) if is_backward else [layer(*x)])
        step = lambda: jax.block_until_ready(compiled(upstream, *sources))  # noqa: E731

    def results() -> list[np.ndarray]:
        outputs = map(library.to_numpy, step())
        return list(map(np.transpose, outputs, ((0, 2, 3, 1), (2, 3, 1, 0))) if is_torch else outputs)

    return Timed("step()", {"step": step}, results)


def _convolution(
    images: Shape, filters: Shape, stride: int, is_backward: bool, library: Library, rng: np.random.Generator
) -> Timed | None:
    pad, groups, modules = filters[0] // 2, images[3] // filters[2], library.modules
    pads = [[0, 0], [pad, pad], [pad, pad], [0, 0]]
    layers: dict[str, Callable[..., Any]] = {
        "tf": lambda x, w: modules["tf"].nn.conv2d(x, w, stride, "SAME" if stride == 1 else pads),
        "torch": lambda x, w: modules["F"].conv2d(x, w, None, stride, pad, 1, groups),
        "jax": lambda x, w: modules["jax"].lax.conv_general_dilated(
            x, w, (stride, stride), pads[1:3], None, None, ("NHWC", "HWIO", "NHWC"), groups
        ),
    }
    layer = layers.get(library.dialect)
    return _layer(library, layer, _random(rng, images, filters), is_backward) if layer else None


def _pooling(
    kind: str, images: Shape, window: tuple[int, int], is_backward: bool, library: Library, rng: np.random.Generator
) -> Timed | None:
    (size, stride), modules = window, library.modules
    if library.dialect == "numpy":
        return None
    if library.dialect == "tf":
        layer: Any = functools.partial(
            getattr(modules["tf"].nn, f"{kind}_pool2d"), ksize=size, strides=stride, padding="VALID"
        )
    elif library.dialect == "torch":
        layer = functools.partial(getattr(modules["F"], f"{kind}_pool2d"), kernel_size=size, stride=stride)
    else:
        lax = modules["jax"].lax
        start, combine, scale = (-np.inf, lax.max, 1) if kind == "max" else (0.0, lax.add, size**-2)

        def layer(x: Any) -> Any:
            return lax.reduce_window(x, start, combine, (1, size, size, 1), (1, stride, stride, 1), "VALID") * scale

    return _layer(library, layer, _random(rng, images), is_backward)


def _product(sizes: Shape, library: Library, rng: np.random.Generator) -> Timed:
    *batch, m, k, n = sizes
    a, b = map(library.from_numpy, _random(rng, (*batch, m, k), (*batch, k, n)))
    statement = "(a @ b).block_until_ready()" if library.dialect == "jax" else "a @ b"
    return Timed(statement, {"a": a, "b": b}, lambda: [library.to_numpy(a @ b)])


def _tf_training_step(library: Library, images: np.ndarray, weights: list[np.ndarray]) -> Callable[[int, Any], Any]:
    tf = library.modules["tf"]
    batches = tf.split(images, BATCHES)
    variables = [tf.Variable(each) for each in (*weights, *(np.zeros(each.shape[-1], np.float32) for each in weights))]

    def step(batch: int, labels: Any) -> Any:
        x = batches[batch]
        with tf.GradientTape() as tape:
            for filters, bias in zip(variables[:2], variables[3:5], strict=True):
                x = tf.nn.max_pool(tf.nn.relu(tf.nn.conv2d(x, filters, 1, "SAME") + bias), 2, 2, "VALID")
            logits = tf.reshape(x, (BATCH_SIZE, -1)) @ variables[2] + variables[5]
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
        for variable, gradient in zip(variables, tape.gradient(loss, variables), strict=True):
            variable.assign_sub(RATE * gradient)
        return loss

    return step


def _torch_training_step(library: Library, images: np.ndarray, weights: list[np.ndarray]) -> Callable[[int, Any], Any]:
    torch, functional = library.modules["torch"], library.modules["F"]
    all_images, *variables = _to_torch(library, images, *weights[:2])
    batches = all_images.split(BATCH_SIZE)
    variables += [library.from_numpy(weights[2]), *(torch.zeros(each.shape[-1]) for each in weights)]
    variables = [variable.requires_grad_() for variable in variables]

    def step(batch: int, labels: Any) -> Any:
        x = batches[batch]
        for filters, bias in zip(variables[:2], variables[3:5], strict=True):
            x = functional.max_pool2d(functional.conv2d(x, filters, bias, 1, 1).relu(), 2)
        logits = torch.addmm(variables[5], x.permute(0, 2, 3, 1).reshape(BATCH_SIZE, -1), variables[2])
        loss = functional.cross_entropy(logits, labels)
        gradients = torch.autograd.grad(loss, variables)
        with torch.no_grad():
            for variable, gradient in zip(variables, gradients, strict=True):
                variable.sub_(gradient, alpha=RATE)
        return loss

    return step


def _epoch(library: Library, rng: np.random.Generator) -> Timed | None:
    build = {"tf": _tf_training_step, "torch": _torch_training_step}.get(library.dialect)
    if build is None:
        return None
    weights = [each * np.float32(np.prod(each.shape[:-1]) ** -0.5) for each in _random(rng, *WEIGHT_SHAPES)]
    step = build(library, rng.random((BATCHES * BATCH_SIZE, 8, 8, 1), np.float32), weights)
    labels = [library.from_numpy(each) for each in rng.integers(10, size=(BATCHES, BATCH_SIZE))]

    def epoch() -> list[Any]:
        return [step(*batch) for batch in enumerate(labels)][-1:]

    return Timed("epoch()", {"epoch": epoch}, lambda: list(map(library.to_numpy, epoch())))


def _text(shape: Shape) -> str:
    return "x".join(map(str, shape))


@functools.cache
def _cases(size: str) -> dict[str, Callable[[Library, np.random.Generator], Timed | None]]:
    cases: dict[str, Any] = {f"matmul {_text(sizes)}": functools.partial(_product, sizes) for sizes in PRODUCTS[size]}
    for is_backward, suffix in ((False, ""), (True, " grad")):
        for images, filters, stride in CONVOLUTIONS[size]:
            name = f"conv {_text(images)} {_text(filters)}/{stride}{suffix}"
            cases[name] = functools.partial(_convolution, images, filters, stride, is_backward)
        for kind, images, window in itertools.product(("max", "avg"), POOLED_IMAGES[size], POOLING_WINDOWS):
            name = f"{kind}_pool {_text(images)} {window[0]}/{window[1]}{suffix}"
            cases[name] = functools.partial(_pooling, kind, images, window, is_backward)
    if size == "large":
        cases["epoch of a convolutional network"] = _epoch
    return cases


def jobs(interfaces: list[str], sizes: list[str], seed: int) -> Iterator[Job]:
    """Cases run on tensors, whatever `interfaces` holds."""
    return (Job("networks", "eager", size, name, seed) for size in sizes for name in _cases(size))


def prepare(job: Job, library: Library) -> Timed | None:
    return _cases(job.size)[job.name](library, np.random.default_rng(job.seed))
