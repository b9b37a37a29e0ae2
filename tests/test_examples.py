"""The examples run, and give what they give with TensorFlow imported in tfcompat's place."""

import collections
import gc
import itertools
import os
import re
import sys
import types
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"
IMPORT_LINE = "import tfcompat as tf\n"


def load(name, library="tfcompat"):
    path = EXAMPLES / f"{name}.py"
    source = path.read_text()
    assert source.count(IMPORT_LINE) == 1
    module = types.ModuleType(name)
    exec(compile(source.replace(IMPORT_LINE, f"import {library} as tf\n"), path, "exec"), module.__dict__)
    return module


def training_losses(library="tfcompat"):
    example, rng = load("train_mlp", library), np.random.default_rng(0)
    images, labels, _, _ = example.load_split()
    return example.train(example.Network(rng), images, labels, rng)


def resident_mebibytes_after(losses, steps):
    collections.deque(itertools.islice(losses, steps), maxlen=0)
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


@pytest.mark.parametrize(
    ("name", "least"), [("digits", 88), ("train_mlp", 88), ("newton", 88), ("train_cnn", 97), ("bag_of_embeddings", 80)]
)
def test_reports_a_good_accuracy(name, least, capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", [name])
    load(name).main()
    percentages = re.findall(r"([\d.]+)% of", capsys.readouterr().out)
    assert min(map(float, percentages)) >= least


@pytest.mark.parametrize("classifier", ["nearest_neighbours", "naive_bayes"])
def test_digits_predictions_are_tensorflows(classifier):
    def predictions(library):
        example = load("digits", library)
        return getattr(example, classifier)(*example.load_split()[:3])

    np.testing.assert_array_equal(predictions("tfcompat"), predictions("tensorflow"), strict=True)


def test_newton_finds_tensorflows_weights_in_as_many_steps():
    def fitted(library):
        example = load("newton", library)
        return example.fit(*example.load_split()[:2])

    (weights, steps), (expected, expected_steps) = fitted("tfcompat"), fitted("tensorflow")
    np.testing.assert_allclose(weights, expected, rtol=1e-9)
    assert int(steps) == int(expected_steps) < 15


def test_training_losses_follow_tensorflows():
    got, want = (list(itertools.islice(training_losses(library), 200)) for library in ("tfcompat", "tensorflow"))
    np.testing.assert_allclose(got[:20], want[:20], rtol=1e-5)
    # Rounding can flip a ReLU, after which the runs drift apart a little.
    np.testing.assert_allclose(got, want, rtol=1e-2)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_training_memory_is_flat():
    losses = training_losses()
    settled = resident_mebibytes_after(losses, 2000)
    assert resident_mebibytes_after(losses, 100_000) - settled < 1


def test_convolutional_losses_follow_tensorflows():
    def first_epoch(library):
        example, rng = load("train_cnn", library), np.random.default_rng(0)
        return example.train_epoch(example.Network(rng), *example.load_split()[:2], rng)

    got, want = first_epoch("tfcompat"), first_epoch("tensorflow")
    np.testing.assert_allclose(got[:5], want[:5], rtol=1e-4)
    # Rounding can flip a ReLU or move a maximum, after which the runs drift apart a little.
    np.testing.assert_allclose(got, want, rtol=3e-2)


def test_ragged_training_agrees_with_tensorflow():
    def outcome(library):
        example, rng = load("bag_of_embeddings", library), np.random.default_rng(0)
        texts, labels, test_texts, _ = example.load_split()
        model = example.Classifier(texts, rng)
        return list(itertools.islice(example.train(model, texts, labels, rng), 60)), model(test_texts).numpy()

    for got, want in zip(outcome("tfcompat"), outcome("tensorflow"), strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-3, atol=1e-3)
