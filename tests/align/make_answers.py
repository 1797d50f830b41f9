"""Stores what `transformers` makes of a tiny model of each architecture, in `answers/`.

Each file holds the config and the tensor shapes that `transformers` saves, its logits for the
seeded weights, and the aligned config with which it gave the same logits again. Run this from
`tests/` as `python -m align.make_answers`, with torch and transformers installed and `padfold` on
the PATH.
"""

import json
import subprocess
import tempfile
from pathlib import Path

import torch
import transformers
from align.tiny_models import ANSWERS, TOKENS, write_model
from safetensors.torch import load_file

SIZES = {"vocab_size": 37, "hidden_size": 24, "num_attention_heads": 6, "num_hidden_layers": 1}
SIZES |= {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
GROUPED = SIZES | {"intermediate_size": 20, "num_key_value_heads": 2}
GEMMA = GROUPED | {"head_dim": 8, "query_pre_attn_scalar": 6}
VISION = {"hidden_size": 20, "intermediate_size": 20, "num_attention_heads": 2}
VISION |= {"num_hidden_layers": 1, "image_size": 4, "patch_size": 2, "vision_use_head": False}
EXPERTS = {"num_experts": 3, "num_experts_per_tok": 2, "moe_intermediate_size": 12}
CONFIGS = {
    "llama": GROUPED | {"num_key_value_heads": 3, "attention_bias": True, "mlp_bias": True},
    "mistral": GROUPED | {"num_key_value_heads": 3},
    "qwen2": GROUPED | {"tie_word_embeddings": True},
    "qwen3": GROUPED | {"head_dim": 8},
    "gemma2": GEMMA,
    "gemma3_text": GEMMA | {"num_key_value_heads": 1},
    "gemma3": {"text_config": GEMMA, "vision_config": VISION, "mm_tokens_per_image": 4},
    "phi3": GROUPED | {"num_key_value_heads": 3},
    "mixtral": GROUPED | {"num_local_experts": 3},
    "qwen3_moe": GROUPED | EXPERTS | {"num_hidden_layers": 2, "mlp_only_layers": [0]},
    "gpt2": SIZES | {"n_positions": 8},
    "gpt_neox": SIZES | {"intermediate_size": 20, "rotary_pct": 0.5},
    "bert": SIZES | {"intermediate_size": 20, "max_position_embeddings": 8},
    "t5": SIZES
    | {"d_ff": 20, "d_kv": 4, "feed_forward_proj": "gated-gelu", "num_decoder_layers": 1},
}
CLASSES = {"bert": transformers.AutoModelForMaskedLM, "t5": transformers.AutoModelForSeq2SeqLM}
FIXED_HEADS = ("gpt2", "gpt_neox", "bert")


def logits(kind, folder):
    auto = CLASSES.get(kind, transformers.AutoModelForCausalLM)
    model, problems = auto.from_pretrained(
        folder, output_loading_info=True, attn_implementation="eager"
    )
    assert not any(problems.values()), problems
    ids = torch.tensor([TOKENS])
    with torch.no_grad():
        return model(ids, **({"decoder_input_ids": ids} if kind == "t5" else {})).logits[0]


def answer(kind, work):
    auto = CLASSES.get(kind, transformers.AutoModelForCausalLM)
    auto.from_config(transformers.AutoConfig.for_model(kind, **CONFIGS[kind])).save_pretrained(work)
    stored = {
        "config": json.loads((work / "config.json").read_text()),
        "shapes": {n: list(t.shape) for n, t in load_file(work / "model.safetensors").items()},
        "flags": f"--tensor-parallel {3 if kind in FIXED_HEADS else 4} --group-size 7 --vocab 8",
    }
    if kind in ("mixtral", "qwen3_moe"):
        # These give the experts a width on which the default kernel for them fails.
        stored["flags"] = "--heads 4 --group-size 7 --vocab 8"
    expected = logits(kind, write_model(work / "in", stored))
    command = ["padfold", "align", work / "in", "-o", work / "out", *stored["flags"].split()]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    assert torch.allclose(logits(kind, work / "out")[:, :37], expected, atol=1e-4)
    stored["aligned_config"] = json.loads((work / "out/config.json").read_text())
    stored["logits"] = [[round(value, 4) for value in row] for row in expected.tolist()]
    return stored


if __name__ == "__main__":
    torch.set_num_threads(1)
    for kind in CONFIGS:
        with tempfile.TemporaryDirectory() as work:
            members = answer(kind, Path(work)).items()
        lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in members)
        (ANSWERS / f"{kind}.json").write_text(f"{{\n{lines}\n}}\n")
