"""The ragged example learns, and takes the steps that it takes with TensorFlow."""

import itertools
import re
import sys

import numpy as np

from test_examples import load


def test_reports_a_good_accuracy(capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["bag_of_embeddings"])
    load("bag_of_embeddings").main()
    assert float(re.search(r"([\d.]+)% of", capsys.readouterr().out)[1]) > 80


def test_training_agrees_with_tensorflow():
    def outcome(library):
        example, rng = load("bag_of_embeddings", library), np.random.default_rng(0)
        texts, labels, test_texts, _ = example.load_split()
        model = example.Classifier(texts, rng)
        return list(itertools.islice(example.train(model, texts, labels, rng), 60)), model(test_texts).numpy()

    for got, want in zip(outcome("tfcompat"), outcome("tensorflow"), strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-3, atol=1e-3)
