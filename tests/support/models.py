"""Made-up Hugging Face models, each of whose files holds one number, its mark."""

import json
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from support.checkpoints import INDEX

SIZES = {"model_type": "gpt2", "n_embd": 4, "n_head": 1, "n_layer": 0, "vocab_size": 3}


def model(folder, mark, *extras, shards=2):
    """`shards=0` gives one file and no index."""
    path, weight = Path(folder), np.full((3, 4), mark, np.float32)
    path.mkdir(parents=True, exist_ok=True)
    (path / "config.json").write_text(json.dumps(SIZES | {"mark": mark}))
    add(folder, *extras, text=str(mark))
    names = ["wte.weight", "lm_head.weight"]
    if not shards:
        save_file(dict.fromkeys(names, weight), path / "model.safetensors")
    else:
        places = {
            name: f"model-{i % shards + 1:05}-of-{shards:05}.safetensors"
            for i, name in enumerate(names)
        }
        for shard in set(places.values()):
            save_file({name: weight for name in names if places[name] == shard}, path / shard)
        (path / INDEX).write_text(json.dumps({"metadata": {}, "weight_map": places}))
    for file in path.glob("*.safetensors"):
        file.chmod(0o644)


def add(folder, *names, text="text"):
    for name in names:
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text)


def marks(folder):
    """Those of the config, tokenizer and weights that `transformers` would load. None if none."""
    path = Path(folder)
    if not (path / "config.json").exists():
        return None
    if (path / "model.safetensors").exists():
        files = ["model.safetensors"]
    elif (path / INDEX).exists():
        files = json.loads((path / INDEX).read_text())["weight_map"].values()
    else:
        return None
    found = {int(tensor[0, 0]) for file in files for tensor in load_file(path / file).values()}
    found |= {int(file.read_text()) for file in path.glob("tokenizer.json")}
    return found | {json.loads((path / "config.json").read_text())["mark"]}
