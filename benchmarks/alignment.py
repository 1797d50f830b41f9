"""`padfold align` on a generated decoder, beside `cp` and a NumPy script that it must equal.

As a program, this is that script: alignment.py IN OUT VOCAB WIDTH KV_HEADS
"""

import json
import sys
from pathlib import Path

import aligned_gptq
import numpy as np
from checkpoints import assert_equal, shards, write_index
from measure import PADFOLD, Figure, best, copy, heading, once, ratio, remove, row
from safetensors.numpy import load_file, save_file

HIDDEN, VOCAB, WIDTH, LAYERS, LAYERS_PER_SHARD = 2048, 151_665, 11_000, 20, 5
CONFIG = {"model_type": "qwen2", "hidden_size": HIDDEN, "num_hidden_layers": LAYERS}
CONFIG |= {"vocab_size": VOCAB, "intermediate_size": WIDTH}
CONFIG |= {"num_attention_heads": 16, "num_key_value_heads": 4}
LAYER = {
    **{f"self_attn.{name}_proj": (HIDDEN, HIDDEN) for name in "qo"},
    **{f"self_attn.{name}_proj": (HIDDEN // 4, HIDDEN) for name in "kv"},
    **{f"mlp.{name}_proj": (WIDTH, HIDDEN) for name in ("gate", "up")},
    "mlp.down_proj": (HIDDEN, WIDTH),
}
# The flags, and the vocabulary, width and key-value heads that they lead to.
REQUESTS = {
    "--tensor-parallel=8 --group-size=128": (151_672, 11_264, 8),
    "--vocab=64 --mlp=256": (151_680, 11_008, 4),
    "--mlp=7168": (151_665, 14_336, 4),
}


def generate(folder: Path) -> None:
    folder.mkdir()
    rng = np.random.default_rng(0)
    layouts = [{name: (VOCAB, HIDDEN)} for name in ("model.embed_tokens", "lm_head")]
    for first in range(0, LAYERS, LAYERS_PER_SHARD):
        numbers = range(first, first + LAYERS_PER_SHARD)
        layouts.append({f"model.layers.{n}.{name}": LAYER[name] for n in numbers for name in LAYER})
    for number, shapes in enumerate(layouts):
        tensors = {
            f"{name}.weight": rng.integers(2**14, size=shape, dtype=np.uint16).view(np.float16)
            for name, shape in shapes.items()
        }
        save_file(tensors, folder / f"{number}.safetensors")
    write_index(folder)
    (folder / "config.json").write_text(json.dumps(CONFIG))


def with_numpy(source: Path, out: Path, vocab: int, width: int, kv_heads: int) -> None:
    runs = np.array_split(np.arange(WIDTH), width - WIDTH)
    sources = np.concatenate([[*run, run[0]] for run in runs])
    is_real = np.concatenate([[*[True] * len(run), False] for run in runs])

    def grown(array: np.ndarray) -> np.ndarray:
        if len(array) == VOCAB:
            mean = array.mean(0, np.float64).astype(array.dtype)
            return np.concatenate([array, np.tile(mean, (vocab - VOCAB, 1))])
        if len(array) == HIDDEN // 4:
            return array.reshape(4, -1).repeat(kv_heads // 4, 0).reshape(-1, HIDDEN)
        if len(array) == WIDTH:
            return array[sources]
        return np.where(is_real, array.take(sources, 1), 0) if WIDTH in array.shape else array

    out.mkdir()
    for shard in shards(source):
        save_file({name: grown(a) for name, a in load_file(shard).items()}, out / shard.name)


def run(work: Path) -> None:
    heading("`padfold align`", "Checkpoint", "padfold", "`cp`", "Over `cp`", "NumPy")
    source, out, expected = work / "in", work / "out", work / "expected"
    generate(source)
    size = f"{sum(shard.stat().st_size for shard in shards(source)) / 1e6:.0f} MB"
    for flags, sizes in REQUESTS.items():
        command = [PADFOLD, "align", source, "-o", out, *flags.split()]
        copied, ours = best([copy(source, out), command], out, 3)
        peer = once([sys.executable, __file__, source, expected, *map(str, sizes)], expected)
        assert_equal(out, expected)
        row(f"`{flags}`", size, ours, Figure(copied.seconds), ratio(ours, copied), peer)
        remove(out)
        remove(expected)
    remove(source)
    aligned_gptq.run(work)


if __name__ == "__main__":
    with_numpy(Path(sys.argv[1]), Path(sys.argv[2]), *map(int, sys.argv[3:]))
