"""Tiny model folders with seeded weights, for the configs and shapes stored in `answers/`."""

import hashlib
import json
import zlib
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

ANSWERS = Path(__file__).with_name("answers")
MODEL_TYPES = ANSWERS / "model_types.jsonl"
TOKENS = [5, 36, 11, 3, 20]
# Of 6 query heads on 2 key-value heads, these make 8 on 4, and 10 on 5, which 48 is no multiple of.
REQUESTS = {
    "vocab": {"vocab": 16},
    "mlp": {"mlp": 56},
    "ranks": {"tensor_parallel": 4, "group_size": 8, "engine": "transformers"},
    "heads": {"heads": 5, "engine": "transformers"},
}


def stored(kind):
    return json.loads((ANSWERS / f"{kind}.json").read_text())


def model_types():
    return {each["type"]: each for each in map(json.loads, MODEL_TYPES.read_text().splitlines())}


def digest(folder, names):
    """Of a model's config and some of its tensors."""
    config, tensors = read_model(folder)
    found = hashlib.sha256(json.dumps(config, sort_keys=True).encode())
    for name in names:
        found.update(f"{tensors[name].shape}".encode() + tensors[name].tobytes())
    return found.hexdigest()[:16]


def seeded(shapes):
    # NumPy promises that the streams of this older generator never change.
    return {
        name: np.random.RandomState(zlib.crc32(name.encode())).normal(0.1, 0.4, shape).astype("f4")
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
