"""Trains a network on scikit-learn's handwritten digits, data-parallel on a `dask.distributed` cluster.

Each worker keeps a shard of the images. In each step it gets the network, as a pickle, and returns its shard's share of
the loss and the gradients. Their sum is what one process computes from all the images.
"""

import argparse
from collections.abc import Callable

import numpy as np
from dask.distributed import Client, LocalCluster

import tfcompat as tf

HIDDEN_WIDTH = 32
LEARNING_RATE = 0.5

Data = tuple[tf.Tensor, tf.Tensor]  # Images and labels.


class Network(tf.Module):
    def __init__(self) -> None:
        super().__init__()
        generator = tf.random.Generator.from_seed(0)
        self.hidden = tf.Variable(generator.normal([64, HIDDEN_WIDTH], stddev=0.2))
        self.output = tf.Variable(generator.normal([HIDDEN_WIDTH, 10], stddev=0.2))
        self.bias = tf.Variable(tf.zeros([10]))

    def __call__(self, images: tf.Tensor) -> tf.Tensor:
        """The logits of each image's class."""
        return tf.tanh(images @ self.hidden) @ self.output + self.bias


def load_split() -> tuple[Data, Data]:
    """The training data and the test data."""
    from sklearn.datasets import load_digits  # The workers do not need it.

    images, labels = load_digits(return_X_y=True)
    held_out = np.arange(len(labels)) % 4 == 0
    training, test = (
        (tf.cast(images[rows] / 16, tf.float32), tf.constant(labels[rows])) for rows in (~held_out, held_out)
    )
    return training, test


def share_of(network: Network, data: Data, total_rows: int) -> list[tf.Tensor]:
    """What some of the rows add to the mean loss, and then to its gradient for each variable."""
    images, labels = data
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, network(images))) / total_rows
    return [loss, *tape.gradient(loss, network.trainable_variables)]


def train(loss_and_gradients: Callable[[Network], list[tf.Tensor]], steps: int) -> tuple[Network, list[float]]:
    """The trained network, and the loss at each step."""
    network, losses = Network(), []
    for _ in range(steps):
        loss, *gradients = loss_and_gradients(network)
        for variable, gradient in zip(network.trainable_variables, gradients, strict=True):
            variable.assign_sub(LEARNING_RATE * gradient)
        losses.append(float(loss))
    return network, losses


def train_here(data: Data, steps: int) -> tuple[Network, list[float]]:
    return train(lambda network: share_of(network, data, len(data[1])), steps)


def train_on_cluster(client: Client, data: Data, steps: int) -> tuple[Network, list[float]]:
    client.wait_for_workers(1)
    (images, labels), workers = data, list(client.nthreads())
    parts = [(images[i :: len(workers)], labels[i :: len(workers)]) for i in range(len(workers))]
    # Unlike scattered data, the result of a task is made again elsewhere if its worker is lost.
    shards = [
        client.submit(tuple, part, workers=[worker], allow_other_workers=True, pure=False)
        for part, worker in zip(parts, workers, strict=True)
    ]

    def summed_shares(network: Network) -> list[tf.Tensor]:
        shares = client.gather([client.submit(share_of, network, shard, len(labels), pure=False) for shard in shards])
        return [tf.add_n(terms) for terms in zip(*shares, strict=True)]

    return train(summed_shares, steps)


def local_cluster(workers: int) -> LocalCluster:
    """Worker processes that only this machine can reach. The scheduler serves HTTP even without its dashboard."""
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )


def report(client: Client, steps: int) -> None:
    data, (test_images, test_labels) = load_split()
    network, losses = train_on_cluster(client, data, steps)
    alone, _ = train_here(data, steps)
    difference = max(float(tf.reduce_max(abs(a - b))) for a, b in zip(network.variables, alone.variables, strict=True))
    accuracy = np.mean(tf.argmax(network(test_images), axis=1) == test_labels)
    print(f"loss {losses[0]:.4f} to {losses[-1]:.4f} in {steps} steps on {len(client.nthreads())} workers")
    print(f"{accuracy:.1%} of {len(test_labels)} held-out digits")
    print(f"largest difference from one process: {difference:.1e}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scheduler", metavar="ADDRESS", help="of a running cluster, whose workers have tfcompat")
    parser.add_argument("--workers", type=int, default=2, help="of the local cluster that is started otherwise")
    parser.add_argument("--steps", type=int, default=100)
    options = parser.parse_args()
    if min(options.workers, options.steps) < 1:
        parser.error("--workers and --steps must be at least 1")

    if options.scheduler:
        with Client(options.scheduler) as client:
            report(client, options.steps)
    else:
        with local_cluster(options.workers) as cluster, Client(cluster) as client:
            report(client, options.steps)


if __name__ == "__main__":
    main()
