"""Trains a convolutional network on scikit-learn's handwritten digits, by stochastic gradient descent."""

import argparse

import numpy as np
from sklearn.datasets import load_digits

import tfcompat as tf

# Two convolutions, each followed by pooling that halves the sides, then a dense layer.
WEIGHT_SHAPES = ((3, 3, 1, 16), (3, 3, 16, 32), (2 * 2 * 32, 10))
BATCH_SIZE = 32
LEARNING_RATE = 0.1


class Network(tf.Module):
    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__()
        self.weights = [
            tf.Variable(rng.normal(0, (2 / np.prod(shape[:-1])) ** 0.5, shape).astype(np.float32))
            for shape in WEIGHT_SHAPES
        ]
        self.biases = [tf.Variable(tf.zeros([shape[-1]])) for shape in WEIGHT_SHAPES]

    def __call__(self, images: np.ndarray | tf.Tensor) -> tf.Tensor:
        """The logits of each image's class."""
        x = images
        for filters, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            x = tf.nn.relu(tf.nn.conv2d(x, filters, 1, "SAME") + bias)
            x = tf.nn.max_pool(x, 2, 2, "VALID")
        return tf.matmul(tf.reshape(x, [-1, WEIGHT_SHAPES[-1][0]]), self.weights[-1]) + self.biases[-1]


def load_split() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Training images and labels, then test images and labels."""
    images, labels = load_digits(return_X_y=True)
    images = (images / 16).astype(np.float32).reshape(-1, 8, 8, 1)
    held_out = np.arange(len(labels)) % 4 == 0
    return images[~held_out], labels[~held_out], images[held_out], labels[held_out]


def train_epoch(network: Network, images: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> list[float]:
    """Goes through the images once in a random order, and returns the loss of each batch."""
    variables, losses = network.trainable_variables, []
    for batch in np.array_split(rng.permutation(len(labels)), len(labels) // BATCH_SIZE):
        with tf.GradientTape() as tape:
            logits = network(tf.gather(images, batch))
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels[batch], logits))
        for variable, gradient in zip(variables, tape.gradient(loss, variables), strict=True):
            variable.assign_sub(LEARNING_RATE * gradient)
        losses.append(float(loss))
    return losses


def accuracy(network: Network, images: np.ndarray, labels: np.ndarray) -> float:
    return float(np.mean(tf.argmax(network(images), axis=1).numpy() == labels))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=30)
    epochs = parser.parse_args().epochs

    images, labels, test_images, test_labels = load_split()
    rng = np.random.default_rng(0)
    network = Network(rng)
    for epoch in range(epochs):
        print(f"epoch {epoch}: loss {np.mean(train_epoch(network, images, labels, rng)):.4f}")
    print(f"{accuracy(network, test_images, test_labels):.1%} of {len(test_labels)} held-out digits")


if __name__ == "__main__":
    main()
