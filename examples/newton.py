"""Fits a logistic regression to scikit-learn's breast cancer data by Newton's method, all within one traced loop."""

import numpy as np
from sklearn.datasets import load_breast_cancer

import tfcompat as tf

PENALTY = 1.0
TOLERANCE = 1e-8
MAX_STEPS = 50


def load_split() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Training features and labels, then test features and labels. The last feature is a constant."""
    features, labels = load_breast_cancer(return_X_y=True)
    held_out = np.arange(len(labels)) % 4 == 0
    features = (features - features[~held_out].mean(0)) / features[~held_out].std(0)
    features, labels = np.column_stack([features, np.ones(len(labels))]), labels.astype(np.float64)
    return features[~held_out], labels[~held_out], features[held_out], labels[held_out]


def loss(weights: tf.Tensor, features: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
    logits = (features @ weights[:, None])[:, 0]
    return tf.reduce_sum(tf.nn.softplus(logits) - labels * logits) + PENALTY / 2 * tf.reduce_sum(weights**2)


@tf.function
def fit(features: tf.Tensor, labels: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The weights, and how many steps it took to find them."""

    def newton_step(steps: tf.Tensor, weights: tf.Tensor, _: tf.Tensor) -> tuple[tf.Tensor, ...]:
        value = loss(weights, features, labels)
        (gradient,), (hessian,) = tf.gradients(value, weights), tf.hessians(value, weights)
        change = tf.linalg.solve(hessian, gradient[:, None])[:, 0]
        return steps + 1, weights - change, tf.norm(change)

    first = (0, tf.zeros_like(features[0]), tf.constant(np.inf, features.dtype))
    steps, weights, _ = tf.while_loop(
        lambda _steps, _weights, moved: moved > TOLERANCE, newton_step, first, maximum_iterations=MAX_STEPS
    )
    return weights, steps


def main() -> None:
    features, labels, test_features, test_labels = load_split()
    weights, steps = fit(features, labels)
    print(f"loss {float(loss(weights, features, labels)):.4f} after {int(steps)} steps")
    accuracy = np.mean((test_features @ weights.numpy() > 0) == test_labels)
    print(f"{accuracy:.1%} of {len(test_labels)} held-out tumours")


if __name__ == "__main__":
    main()
