"""Tells which module of Python's standard library a docstring is from, by the mean of its words' embeddings.

The docstrings run from a few words to hundreds, and are never padded.
"""

import argparse
import ast
import collections
import importlib.util
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import tfcompat as tf

MODULES = ("_pydecimal", "inspect", "ipaddress", "mailbox", "tarfile", "threading")
WIDTH = 16
BATCH_SIZE = 32
LEARNING_RATE = 2.0


def docstrings(module: str) -> Iterator[list[str]]:
    """The words of each docstring in the module's source."""
    for node in ast.walk(ast.parse(Path(importlib.util.find_spec(module).origin).read_bytes())):
        text = isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node)
        if text and (words := re.findall(r"[a-z]+", text.lower())):
            yield words


def load_split() -> tuple[tf.RaggedTensor, np.ndarray, tf.RaggedTensor, np.ndarray]:
    """Training texts and labels, then test texts and labels. A text is its words' numbers, with 0 for unknown ones."""
    labels, texts = zip(
        *((label, words) for label, name in enumerate(MODULES) for words in docstrings(name)), strict=True
    )
    held_out = np.arange(len(labels)) % 4 == 0
    counts = collections.Counter(itertools.chain.from_iterable(itertools.compress(texts, ~held_out)))
    numbers = {word: number for number, word in enumerate(sorted(counts), 1)}
    words, labels = tf.ragged.constant([[numbers.get(word, 0) for word in text] for text in texts]), np.array(labels)
    return (
        tf.ragged.boolean_mask(words, ~held_out),
        labels[~held_out],
        tf.ragged.boolean_mask(words, held_out),
        labels[held_out],
    )


class Classifier(tf.Module):
    def __init__(self, texts: tf.RaggedTensor, rng: np.random.Generator) -> None:
        super().__init__()
        self.embeddings = tf.Variable(rng.normal(0, 0.05, (int(tf.reduce_max(texts)) + 1, WIDTH)).astype(np.float32))
        self.weights = tf.Variable(rng.normal(0, 0.5, (WIDTH, len(MODULES))).astype(np.float32))

    def __call__(self, texts: tf.RaggedTensor) -> tf.Tensor:
        """The logits of each text's module."""
        return tf.matmul(tf.reduce_mean(tf.gather(self.embeddings, texts), axis=1), self.weights)


def train(model: Classifier, texts: tf.RaggedTensor, labels: np.ndarray, rng: np.random.Generator) -> Iterator[float]:
    """Takes one step for each loss that is drawn from it."""

    @tf.function
    def step(texts: tf.RaggedTensor, labels: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, model(texts)))
        rows, gradient = tape.gradient(loss, [model.embeddings, model.weights])
        model.embeddings.scatter_sub(tf.scalar_mul(LEARNING_RATE, rows))  # Only the words in the batch change.
        model.weights.assign_sub(LEARNING_RATE * gradient)
        return loss

    while True:
        batch = rng.integers(len(labels), size=BATCH_SIZE)
        yield float(step(tf.gather(texts, batch), labels[batch]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1000)
    steps = parser.parse_args().steps

    texts, labels, test_texts, test_labels = load_split()
    rng = np.random.default_rng(0)
    model = Classifier(texts, rng)
    for step, loss in enumerate(itertools.islice(train(model, texts, labels, rng), steps)):
        if step % max(steps // 10, 1) == 0:
            print(f"step {step}: loss {loss:.4f}")
    accuracy = np.mean(tf.argmax(model(test_texts), axis=1).numpy() == test_labels)
    print(f"{accuracy:.1%} of {len(test_labels)} held-out docstrings")


if __name__ == "__main__":
    main()
