"""Trains a three-layer network on scikit-learn's handwritten digits, by stochastic gradient descent."""

import argparse
import itertools
from collections.abc import Iterator

import numpy as np
from sklearn.datasets import load_digits

import tfcompat as tf

WIDTHS = (64, 48, 48, 10)
BATCH_SIZE = 24
LEARNING_RATE = 0.05


class Network(tf.Module):
    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__()
        self.weights = [
            tf.Variable(rng.normal(0, (2 / inputs) ** 0.5, (inputs, outputs)).astype(np.float32))
            for inputs, outputs in itertools.pairwise(WIDTHS)
        ]
        self.biases = [tf.Variable(tf.zeros([width])) for width in WIDTHS[1:]]

    def __call__(self, images: np.ndarray | tf.Tensor) -> tf.Tensor:
        """The logits of each image's class."""
        x = images
        for weights, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            x = tf.nn.relu(tf.matmul(x, weights) + bias)
        return tf.matmul(x, self.weights[-1]) + self.biases[-1]


def load_split() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Training images and labels, then test images and labels."""
    images, labels = load_digits(return_X_y=True)
    images = (images / 16).astype(np.float32)
    held_out = np.arange(len(labels)) % 4 == 0
    return images[~held_out], labels[~held_out], images[held_out], labels[held_out]


def train(network: Network, images: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> Iterator[float]:
    """Takes one step for each loss that is drawn from it."""
    variables = network.trainable_variables
    while True:
        batch = rng.integers(len(labels), size=BATCH_SIZE)
        with tf.GradientTape() as tape:
            logits = network(tf.gather(images, batch))
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels[batch], logits))
        for variable, gradient in zip(variables, tape.gradient(loss, variables), strict=True):
            variable.assign_sub(LEARNING_RATE * gradient)
        yield float(loss)


def accuracy(network: Network, images: np.ndarray, labels: np.ndarray) -> float:
    return float(np.mean(tf.argmax(network(images), axis=1).numpy() == labels))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=3000)
    steps = parser.parse_args().steps

    images, labels, test_images, test_labels = load_split()
    rng = np.random.default_rng(0)
    network = Network(rng)
    for step, loss in enumerate(itertools.islice(train(network, images, labels, rng), steps)):
        if step % max(steps // 10, 1) == 0:
            print(f"step {step}: loss {loss:.4f}")
    print(f"{accuracy(network, test_images, test_labels):.1%} of {len(test_labels)} held-out digits")


if __name__ == "__main__":
    main()
