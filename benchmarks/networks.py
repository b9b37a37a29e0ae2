"""The networks suite: an epoch of training a convolutional network.

Images have their channels last in memory in every library, which is also PyTorch's faster layout.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .job import Job, Timed
from .libraries import Library

# The network of examples/train_cnn.py, on as many images as it trains on.
WEIGHT_SHAPES = (3, 3, 1, 16), (3, 3, 16, 32), (128, 10)
BATCHES, BATCH_SIZE, RATE = 42, 32, 0.1


def _random(rng: np.random.Generator, *shapes: tuple[int, ...]) -> list[np.ndarray]:
    return [rng.standard_normal(shape, np.float32) for shape in shapes]


def _to_torch(library: Library, images: np.ndarray, *filters: np.ndarray) -> list[Any]:
    """In PyTorch's order of axes, with the channels still last in memory."""
    arrays = images, *(each.transpose(3, 0, 1, 2).copy() for each in filters)
    return [library.from_numpy(array).permute(0, 3, 1, 2) for array in arrays]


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


def jobs(interfaces: list[str], sizes: list[str], seed: int) -> Iterator[Job]:
    """It has one size, and runs on tensors."""
    yield Job("networks", "eager", "large", "epoch of a convolutional network", seed)


def prepare(job: Job, library: Library) -> Timed | None:
    return _epoch(library, np.random.default_rng(job.seed))
