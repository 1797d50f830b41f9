"""Tiny model folders with seeded weights, for the configs and shapes stored in `answers/`."""

import json
import zlib
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

ANSWERS = Path(__file__).with_name("answers")
TOKENS = [5, 36, 11, 3, 20]


def stored(kind):
    return json.loads((ANSWERS / f"{kind}.json").read_text())


def seeded(shapes):
    # NumPy promises that the streams of this older generator never change.
    return {
        name: np.float32(np.random.RandomState(zlib.crc32(name.encode())).normal(0.1, 0.4, shape))
        for name, shape in shapes.items()
    }


def write_model(folder, answer, tensors=None, **config):
    """`tensors` and `config` add to those of the stored model, or replace them."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(answer["config"] | config))
    weights = seeded(answer["shapes"]) | (tensors or {})
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    return folder


def read_model(folder):
    files = folder.glob("*.safetensors")
    tensors = {name: array for path in files for name, array in load_file(path).items()}
    return json.loads((folder / "config.json").read_text()), tensors
