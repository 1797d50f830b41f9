"""A LoRA adapter that is carried over does to the aligned model what it did to the old one."""

import json
from pathlib import Path

import numpy as np
import pytest
from align.forward import assert_same_model, logits
from align.quantisers import Quantiser, dequantised, quantised_model
from align.tiny_models import read_model, seeded, stored, write_model
from safetensors.numpy import load_file, save_file
from support.checkpoints import command

from padfold.align import align
from padfold.errors import ArgumentError, OptionError

PREFIX = "base_model.model."


@pytest.fixture(autouse=True)
def _work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def matrices(model):
    """With their outputs first, which GPT-2 stores last."""
    config, tensors = read_model(Path(model))
    found = {name.removesuffix("weight"): t for name, t in tensors.items() if t.ndim == 2}
    is_turned = config["model_type"] == "gpt2"
    return {
        name: (t.T, True) if is_turned and ".c_" in name else (t, False)
        for name, t in found.items()
    }


def write_adapter(model, only=("proj", "c_fc", "lm_head", "embed_tokens"), more=None, **settings):
    shapes = dict(more or {})
    for layer, (matrix, _) in matrices(model).items():
        outputs, inputs = matrix.shape
        if "embed" in layer and "embed_tokens" in only:
            shapes[f"{layer}lora_embedding_A"] = [2, outputs]
            shapes[f"{layer}lora_embedding_B"] = [inputs, 2]
        elif any(word in layer for word in only):
            shapes |= {f"{layer}lora_A.weight": [2, inputs], f"{layer}lora_B.weight": [outputs, 2]}
            if settings.get("use_dora"):
                shapes[f"{layer}lora_magnitude_vector"] = [outputs]
    Path("lora").mkdir(exist_ok=True)
    save_file(seeded({PREFIX + n: s for n, s in shapes.items()}), "lora/adapter_model.safetensors")
    config = {"peft_type": "LORA", "r": 2, "base_model_name_or_path": "old/model"} | settings
    Path("lora/adapter_config.json").write_text(json.dumps(config))


def merged(model, adapter):
    config, tensors = read_model(Path(model))
    lora = {
        n.removeprefix(PREFIX): t
        for n, t in load_file(f"{adapter}/adapter_model.safetensors").items()
    }
    for layer, (matrix, is_turned) in matrices(model).items():
        if f"{layer}lora_embedding_A" in lora:
            matrix = (
                matrix + (lora[f"{layer}lora_embedding_B"] @ lora[f"{layer}lora_embedding_A"]).T
            )
        elif f"{layer}lora_A.weight" in lora:
            matrix = matrix + lora[f"{layer}lora_B.weight"] @ lora[f"{layer}lora_A.weight"]
        if (norms := lora.get(f"{layer}lora_magnitude_vector")) is not None:
            matrix = matrix * (norms / np.linalg.norm(matrix, axis=1))[:, None]
        tensors[f"{layer}weight"] = np.ascontiguousarray(matrix.T if is_turned else matrix)
    tensors |= {name: array for name, array in lora.items() if name in tensors}
    return write_model(Path(f"{adapter}-merged"), {"config": config, "shapes": {}}, tensors)


def assert_carried(**asked):
    align("in", "out", **asked)
    align("lora", "carried", base="in", **asked)
    assert_same_model(merged("out", "carried"), logits(merged("in", "lora")))


@pytest.mark.parametrize(
    ("kind", "ranks"), [("llama", 4), ("phi3", 5), ("qwen3_moe", 4), ("gpt2", 3)]
)
def test_an_adapter_of_every_layer(kind, ranks):
    write_model(Path("in"), stored(kind))
    write_adapter("in")
    assert_carried(tensor_parallel=ranks, mlp=7)


def test_layers_that_the_adapter_saves_whole():
    write_model(Path("in"), stored("llama"))
    whole = {"lm_head.weight": [37, 24], "model.layers.0.self_attn.o_proj.weight": [24, 24]}
    write_adapter("in", ["q_proj"], whole)
    assert_carried(tensor_parallel=8)


def test_an_adapter_of_a_quantised_model():
    quantiser = Quantiser("gptq", 4, (1, 32), ordered=True)
    old = dequantised(quantised_model(Path("in"), quantiser), quantiser)
    write_adapter(old)
    align("in", "out", tensor_parallel=4)
    command("align", "lora", "-o", "carried", "--tensor-parallel=4", "--base=in")
    new = dequantised(Path("out"), quantiser)
    assert_same_model(merged(new, "carried"), logits(merged(old, "lora")))
    config = json.loads(Path("carried/adapter_config.json").read_text())
    assert config == {"peft_type": "LORA", "r": 2, "base_model_name_or_path": None}


def test_dora_is_carried_only_where_its_norms_stay():
    write_model(Path("in"), stored("llama"))
    write_adapter("in", ["mlp", "q_proj", "v_proj"], use_dora=True)
    assert_carried(tensor_parallel=8)
    write_adapter("in", ["o_proj"], use_dora=True)
    with pytest.raises(ArgumentError, match="num_attention_heads changes DoRA's norms"):
        align("lora", None, base="in", tensor_parallel=8)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"peft_type": "IA3"}, "not IA3"),
        ({"init_lora_weights": "pissa"}, "pissa derives weights"),
        ({"more": {"lm_head.lora_B.weight": [40, 2]}}, r"make it \[37, \?\]"),
        ({"more": {"model.layers.0.mlp.up_proj.lora_E": [2]}}, "does not explain"),
    ],
)
def test_what_cannot_be_carried(options, message):
    write_model(Path("in"), stored("llama"))
    write_adapter("in", ["proj"], **options)
    with pytest.raises(ArgumentError, match=message):
        align("lora", "carried", base="in", mlp=32)


def test_an_adapter_needs_its_model_and_leaves_it_alone():
    write_model(Path("in"), stored("llama"))
    write_adapter("in")
    with pytest.raises(ArgumentError, match="with --base"):
        align("lora", "carried", mlp=32)
    with pytest.raises(ArgumentError, match="not an adapter"):
        align("in", "carried", base="in", mlp=32)
    with pytest.raises(OptionError, match="overwrite the input"):
        align("lora", "in", base="in", mlp=32, overwrite=True)
