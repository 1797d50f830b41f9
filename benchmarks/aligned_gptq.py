"""`padfold align` on a generated GPTQ checkpoint with Qwen2.5-7B's sizes, beside `cp`."""

import json
from pathlib import Path

import numpy as np
from checkpoints import shards, write_index
from measure import PADFOLD, Figure, best, copy, ratio, remove, row
from safetensors.numpy import load_file, save_file

HIDDEN, VOCAB, WIDTH, GROUP, SHARDS, LAYERS_PER_SHARD = 3584, 152_064, 18_944, 128, 4, 4
FLAGS = "--tensor-parallel=8"
CONFIG = {"model_type": "qwen2", "hidden_size": HIDDEN, "vocab_size": VOCAB}
CONFIG |= {"intermediate_size": WIDTH, "num_attention_heads": 28, "num_key_value_heads": 4}
CONFIG["quantization_config"] = {"quant_method": "gptq", "bits": 4, "group_size": GROUP}
CONFIG["quantization_config"] |= {"desc_act": True, "sym": True}
LAYER = {
    **{f"self_attn.{name}_proj": (HIDDEN, HIDDEN) for name in "qo"},
    **{f"self_attn.{name}_proj": (HIDDEN // 7, HIDDEN) for name in "kv"},
    **{f"mlp.{name}_proj": (WIDTH, HIDDEN) for name in ("gate", "up")},
    "mlp.down_proj": (HIDDEN, WIDTH),
}


def generate(folder: Path) -> None:
    folder.mkdir()
    rng = np.random.default_rng(0)

    def parts(outputs: int, inputs: int) -> dict[str, np.ndarray]:
        return {
            "qweight": rng.integers(-(2**31), 2**31, (inputs // 8, outputs), np.int32),
            "qzeros": np.full((inputs // GROUP, outputs // 8), 0x77777777, np.int32),
            "scales": np.float16(rng.uniform(0.001, 0.01, (inputs // GROUP, outputs))),
            "g_idx": np.int32(rng.permutation(inputs) // GROUP),
        }

    for shard in range(SHARDS):
        tensors = {
            f"model.layers.{shard * LAYERS_PER_SHARD + n}.{name}.{part}": array
            for n in range(LAYERS_PER_SHARD)
            for name, shape in LAYER.items()
            for part, array in parts(*shape).items()
        }
        save_file(tensors, folder / f"{shard}.safetensors")
    for name in ("model.embed_tokens", "lm_head"):
        table = rng.integers(2**14, size=(VOCAB, HIDDEN), dtype=np.uint16).view(np.float16)
        save_file({f"{name}.weight": table}, folder / f"{name}.safetensors")
    write_index(folder)
    (folder / "config.json").write_text(json.dumps(CONFIG))


def products(folder: Path) -> np.ndarray:
    """A vector sent into the heads and out again, and then likewise through the MLP's width."""
    tensors, x = load_file(folder / "0.safetensors"), np.linspace(-1, 1, HIDDEN, dtype=np.float32)
    for name in ("self_attn.q_proj", "self_attn.o_proj", "mlp.up_proj", "mlp.down_proj"):
        words, scales, groups = (
            tensors[f"model.layers.0.{name}.{part}"] for part in ("qweight", "scales", "g_idx")
        )
        values = np.stack([np.int8(words >> shift & 15) for shift in range(0, 32, 4)], 1)
        x = x @ ((values.reshape(len(x), -1) - 8) * np.float32(scales)[groups])
    return x


def run(work: Path) -> None:
    source, out = work / "in", work / "out"
    generate(source)
    size = f"{sum(shard.stat().st_size for shard in shards(source)) / 1e6:.0f} MB of GPTQ"
    command = [PADFOLD, "align", source, "-o", out, FLAGS, "--engine=transformers"]
    copied, ours = best([copy(source, out), command], out, 3)
    expected = products(source)
    np.testing.assert_allclose(products(out), expected, atol=1e-4 * abs(expected).max())
    row(f"`{FLAGS}`", size, ours, Figure(copied.seconds), ratio(ours, copied), None)
    remove(out)
    remove(source)
