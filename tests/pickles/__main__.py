"""Stores the installed release's pickle of each sample that has none yet."""

import pickle
from pathlib import Path

import tfcompat as tf
from pickles.samples import SAMPLES

folder = Path(__file__).parent / tf.__version__
folder.mkdir(exist_ok=True)
for name, sample in SAMPLES.items():
    if not (path := folder / f"{name}.pickle").exists():
        path.write_bytes(pickle.dumps(sample.make(), 4))

tf.install()  # Classes are now stored under TensorFlow's names.
if not (path := folder / "under_switch.pickles").exists():
    path.write_bytes(pickle.dumps({name: sample.make() for name, sample in SAMPLES.items() if name != "names"}, 4))
