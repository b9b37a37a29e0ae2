"""The programs suite: eager training steps and elementwise chains, as a user of each library writes them."""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .job import Job, Timed
from .libraries import Library

Step = Callable[[], list[Any]]

RATE = 0.01
# The batch size, then the width of each layer from the inputs to the classes.
NETWORKS = {"small": (24, 48, 48, 48, 10), "medium": (128, 256, 256, 256, 10), "large": (512, 784, 1024, 1024, 10)}
CHAIN_LENGTHS = {"small": 101, "medium": 100_003, "large": 4_000_037}


def _tf_training(library: Library, inputs: Any, labels: Any, parameters: list[Any]) -> Step:
    tf = library.modules["tf"]
    variables = [tf.Variable(parameter) for parameter in parameters]
    *hidden, (last_weights, last_bias) = zip(variables[::2], variables[1::2], strict=True)

    def step() -> list[Any]:
        with tf.GradientTape() as tape:
            x = inputs
            for weights, bias in hidden:
                x = tf.nn.relu(x @ weights + bias)
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, x @ last_weights + last_bias))
        for variable, gradient in zip(variables, tape.gradient(loss, variables), strict=True):
            variable.assign_sub(RATE * gradient)
        return [loss, variables[1]]

    return step


def _torch_training(library: Library, inputs: Any, labels: Any, parameters: list[Any]) -> Step:
    torch, functional = library.modules["torch"], library.modules["F"]
    variables = [parameter.requires_grad_() for parameter in parameters]
    *hidden, (last_weights, last_bias) = zip(variables[::2], variables[1::2], strict=True)

    def step() -> list[Any]:
        x = inputs
        for weights, bias in hidden:
            x = torch.addmm(bias, x, weights).relu()
        loss = functional.cross_entropy(torch.addmm(last_bias, x, last_weights), labels)
        gradients = torch.autograd.grad(loss, variables)
        with torch.no_grad():
            for variable, gradient in zip(variables, gradients, strict=True):
                variable.sub_(gradient, alpha=RATE)
        return [loss, variables[1]]

    return step


def _numpy_training(library: Library, inputs: Any, labels: Any, parameters: list[Any]) -> Step:
    layers = list(zip(parameters[::2], parameters[1::2], strict=True))
    rows = np.arange(len(labels))

    def step() -> list[Any]:
        activations = [inputs]
        for weights, bias in layers[:-1]:
            activations.append(np.maximum(activations[-1] @ weights + bias, 0))
        logits = activations[-1] @ layers[-1][0] + layers[-1][1]
        gradient = np.exp(logits - logits.max(1, keepdims=True))
        gradient /= gradient.sum(1, keepdims=True)
        loss = -np.log(gradient[rows, labels]).mean()
        gradient[rows, labels] -= 1
        gradient *= RATE / len(labels)
        for (weights, bias), x in zip(layers[::-1], activations[::-1], strict=True):
            earlier = None if x is inputs else (gradient @ weights.T) * (x > 0)
            weights -= x.T @ gradient
            bias -= gradient.sum(0)
            gradient = earlier
        return [loss, parameters[1]]

    return step


def _training(library: Library, size: str, rng: np.random.Generator, hidden: bool) -> Step:
    batch, *widths = NETWORKS[size]
    arrays = [rng.standard_normal((batch, widths[0]), np.float32), rng.integers(widths[-1], size=batch)]
    for before, after in itertools.pairwise(widths if hidden else (widths[0], widths[-1])):
        arrays += [rng.standard_normal((before, after), np.float32) * before**-0.5, np.zeros(after, np.float32)]
    inputs, labels, *parameters = map(library.from_numpy, arrays)
    build = {"tf": _tf_training, "torch": _torch_training, "numpy": _numpy_training}[library.dialect]
    return build(library, inputs, labels, parameters)


def arithmetic(math: Any, x: Any, y: Any) -> Any:
    return ((x * 0.5 + y) * x - 1.5) * (x - y) + y * y


def _arithmetic_gradients(x: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    left, right = (x * 0.5 + y) * x - 1.5, x - y
    return [(x + y) * right + left, x * right - left + 2 * y]


def transcendental(math: Any, x: Any, y: Any) -> Any:
    return math.tanh(x * y) * math.exp(-x) + math.sqrt(y * y + 1.0)


def _transcendental_gradients(x: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    tanh, decay = np.tanh(x * y), np.exp(-x)
    slope = (1 - tanh * tanh) * decay
    return [slope * y - tanh * decay, slope * x + y / np.sqrt(y * y + 1.0)]


def _chain(
    library: Library, size: str, rng: np.random.Generator, formula: Callable, by_hand: Callable | None = None
) -> Step:
    """The formula's value; with `by_hand`, which is NumPy's derivative of it, its gradients too."""
    x, y = (library.from_numpy(rng.standard_normal(CHAIN_LENGTHS[size], np.float32)) for _ in range(2))
    math = library.modules["np" if library.dialect == "numpy" else library.dialect]
    if by_hand is None:
        return lambda: [formula(math, x, y)]
    if library.dialect == "numpy":
        return lambda: [formula(math, x, y).sum(), *by_hand(x, y)]
    if library.dialect == "torch":
        sources = x.requires_grad_(), y.requires_grad_()
        return lambda: [total := formula(math, x, y).sum(), *math.autograd.grad(total, sources)]

    def step() -> list[Any]:
        with math.GradientTape() as tape:
            tape.watch([x, y])
            total = math.reduce_sum(formula(math, x, y))
        return [total, *tape.gradient(total, [x, y])]

    return step


PROGRAMS: dict[str, Callable[[Library, str, np.random.Generator], Step]] = {
    "train three-layer network": functools.partial(_training, hidden=True),
    "train softmax regression": functools.partial(_training, hidden=False),
    "arithmetic chain": functools.partial(_chain, formula=arithmetic),
    "arithmetic chain with gradients": functools.partial(_chain, formula=arithmetic, by_hand=_arithmetic_gradients),
    "transcendental chain": functools.partial(_chain, formula=transcendental),
    "transcendental chain with gradients": functools.partial(
        _chain, formula=transcendental, by_hand=_transcendental_gradients
    ),
}


def unavoidable_work(job: Job) -> tuple[float, tuple[int, int]]:
    """The operations of a training step's matrix products, or the bytes that a chain reads and writes."""
    if "chain" in job.name:
        vector = 4 * CHAIN_LENGTHS[job.size]
        return 0, (2 * vector, (2 if "gradients" in job.name else 1) * vector)
    if not job.name.startswith("train"):
        return 0, (0, 0)
    batch, *widths = NETWORKS[job.size]
    layers = [a * b for a, b in itertools.pairwise(widths if "network" in job.name else (widths[0], widths[-1]))]
    # A layer takes three products, but the first gives its inputs no gradient.
    return 2 * batch * (3 * sum(layers) - layers[0]), (0, 0)


def jobs(interfaces: list[str], sizes: list[str], seed: int) -> Iterator[Job]:
    """Programs run on tensors, whatever `interfaces` holds."""
    return (Job("programs", "eager", size, name, seed) for size in sizes for name in PROGRAMS)


def prepare(job: Job, library: Library) -> Timed | None:
    if library.dialect == "jax":
        return None
    step = PROGRAMS[job.name](library, job.size, np.random.default_rng(job.seed))

    def results() -> list[np.ndarray]:
        step()  # so that a training step's loss shows the update before it
        return [library.to_numpy(result) for result in step()]

    return Timed("step()", {"step": step}, results, *unavoidable_work(job))
