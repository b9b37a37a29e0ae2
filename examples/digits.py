"""Classifies scikit-learn's handwritten digits by nearest neighbours and by Gaussian naive Bayes."""

import numpy as np
from sklearn.datasets import load_digits

import tfcompat as tf

CLASSES = 10


def load_split() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Training images and labels, then test images and labels."""
    images, labels = load_digits(return_X_y=True)
    images = images.astype(np.float32)
    held_out = np.arange(len(labels)) % 4 == 0
    return images[~held_out], labels[~held_out], images[held_out], labels[held_out]


def nearest_neighbours(images: np.ndarray, labels: np.ndarray, queries: np.ndarray, neighbours: int = 3) -> np.ndarray:
    """The commonest label among each query's nearest images."""
    # The squared distance, less the query's own squared length, which does not change the order.
    distances = tf.reduce_sum(tf.square(images), axis=1) - 2.0 * tf.matmul(queries, images, transpose_b=True)
    votes = tf.zeros([len(queries), CLASSES])
    for _ in range(neighbours):
        nearest = tf.argmin(distances, axis=1)
        votes += tf.one_hot(tf.gather(labels, nearest), CLASSES)
        distances += tf.one_hot(nearest, len(images), on_value=np.inf, off_value=0.0)
    return tf.argmax(votes, axis=1).numpy()


def naive_bayes(images: np.ndarray, labels: np.ndarray, queries: np.ndarray, smoothing: float = 1.0) -> np.ndarray:
    """The likeliest label, taking each pixel of a class as an independent Gaussian."""
    scores = []
    for label in range(CLASSES):
        members = tf.boolean_mask(images, tf.equal(labels, label))
        mean = tf.reduce_mean(members, axis=0)
        variance = tf.reduce_mean(tf.square(members - mean), axis=0) + smoothing
        log_prior = tf.math.log(tf.cast(tf.shape(members)[0], tf.float32) / len(images))
        misfit = tf.square(queries - mean) / variance + tf.math.log(variance)
        scores.append(log_prior - 0.5 * tf.reduce_sum(misfit, axis=1))
    return tf.argmax(tf.stack(scores, axis=1), axis=1).numpy()


def main() -> None:
    images, labels, queries, answers = load_split()
    for classify in (nearest_neighbours, naive_bayes):
        accuracy = np.mean(classify(images, labels, queries) == answers)
        print(f"{classify.__name__}: {accuracy:.1%} of {len(answers)} held-out digits")


if __name__ == "__main__":
    main()
