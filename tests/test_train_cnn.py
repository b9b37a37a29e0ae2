"""The convolutional example learns the digits, and does as it does with TensorFlow in tfcompat's place."""

import re
import sys

import numpy as np

from test_examples import load


def test_reaches_97_percent(capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["train_cnn"])
    load("train_cnn").main()
    (percentage,) = re.findall(r"([\d.]+)% of", capsys.readouterr().out)
    assert float(percentage) >= 97


def test_losses_follow_tensorflows():
    def first_epoch(library):
        example, rng = load("train_cnn", library), np.random.default_rng(0)
        return example.train_epoch(example.Network(rng), *example.load_split()[:2], rng)

    got, want = first_epoch("tfcompat"), first_epoch("tensorflow")
    np.testing.assert_allclose(got[:5], want[:5], rtol=1e-4)
    # Rounding can flip a ReLU or move a maximum, after which the runs drift apart a little.
    np.testing.assert_allclose(got, want, rtol=3e-2)
