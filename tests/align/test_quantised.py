"""Quantised checkpoints grow by whole groups, and `padfold weights` does not spoil them."""

import json
from pathlib import Path

import numpy as np
import pytest
from align.forward import assert_same_model, logits
from align.quantisers import Quantiser, dequantised, quantised_model, read_folder, write_folder
from support.checkpoints import command, contents

from padfold.align import align
from padfold.errors import ArgumentError, ParseError
from padfold.weights import Concat, Drop, Rename, Rule, Transpose, rewrite

GROUP = 1, 32
SCHEMES = {
    "gptq": ("gptq", 4, GROUP, {"symmetric": False}),
    "gptq with desc_act": ("gptq", 4, GROUP, {"symmetric": False, "ordered": True}),
    "gptq of 3 bits": ("gptq", 3, GROUP, {}),
    "gptq of 3 bits by row": ("gptq", 3, (1, None), {}),
    "gptq of 8 bits by row": ("gptq", 8, (1, None), {"ordered": True}),
    "awq": ("awq", 4, GROUP, {"symmetric": False}),
    "packed": ("packed", 4, GROUP, {}),
    "packed with zero points and actorder": (
        "packed",
        4,
        GROUP,
        {"symmetric": False, "ordered": 1},
    ),
    "packed by row": ("packed", 8, (1, None), {}),
    "int8 by row": ("unpacked", 8, (1, None), {}),
    "int8 with zero points": ("unpacked", 8, GROUP, {"symmetric": False}),
    "int8 in blocks": ("unpacked", 8, (16, 32), {}),
    "fp8 in blocks": ("fp8", 8, (32, 32), {}),
    "fp8 by tensor": ("fp8", 8, (None, None), {}),
}
IN, OUT = Path("in"), Path("out")


@pytest.fixture(autouse=True)
def _work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def quantiser_for(name):
    *arguments, options = SCHEMES[name]
    return Quantiser(*arguments, **options)


def assert_grows(quantiser, asked, **model):
    """Gives the new width, heads and key-value heads."""
    result = align(quantised_model(IN, quantiser, **model), OUT, **asked)
    assert result.new_bytes > result.old_bytes
    assert_same_model(dequantised(OUT, quantiser), logits(dequantised(IN, quantiser)))
    (old_config, old), (config, new) = read_folder(IN), read_folder(OUT)
    assert config["quantization_config"] == old_config["quantization_config"]
    assert {n: t.dtype for n, t in new.items()} == {n: t.dtype for n, t in old.items()}
    align(OUT, "again", **asked)
    assert contents("again") == contents(OUT)
    return [axis.new for axis in result.axes[1:]]


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(("ranks", "fused"), [(4, False), (5, True)])
def test_each_layout_keeps_the_logits(scheme, ranks, fused):
    quantiser = quantiser_for(scheme)
    width, *heads = assert_grows(quantiser, {"tensor_parallel": ranks}, fused=fused)
    assert width % (ranks * (quantiser.block[1] or 1)) == 0
    assert heads == [2 * ranks, ranks]


@pytest.mark.parametrize("scheme", ["gptq with desc_act", "awq", "fp8 in blocks"])
def test_heads_that_share_a_group_are_never_parted(scheme):
    """Three heads of 16 end in the middle of a group, so only whole sets of them can be added."""
    assert assert_grows(quantiser_for(scheme), {"heads": 4}, size=16) == [96, 12, 4]


@pytest.mark.parametrize("only", ["down_proj", "up_proj", "o_proj", "k_proj"])
def test_layers_of_floats_beside_quantised_ones(only):
    assert_grows(quantiser_for("awq"), {"tensor_parallel": 4}, only=only)


@pytest.mark.parametrize("scheme", ["fp8 in blocks", "packed"])
@pytest.mark.parametrize("only", ["_proj", "down_proj"])
def test_a_last_group_that_is_short_is_filled(scheme, only):
    asked = {"tensor_parallel": 2}
    assert assert_grows(quantiser_for(scheme), asked, width=72, only=only)[0] == 128


def test_a_scheme_for_each_layer():
    coarse, fine = quantiser_for("gptq"), Quantiser("gptq", 8, (1, 16))
    config, tensors = read_folder(quantised_model(IN, coarse))
    layer = "model.layers.0.mlp.down_proj"
    tensors |= {f"{layer}.{part}": array for part, array in fine.layer((64, 96)).items()}
    config["quantization_config"]["dynamic"] = {"+:.*down_proj": {"bits": 8, "group_size": 16}}
    align(write_folder(IN, config, tensors), OUT, tensor_parallel=4, engine="transformers")
    old, new = (
        fine.matrix({n.rpartition(".")[2]: t for n, t in found.items() if n.startswith(layer)})
        for found in (tensors, read_folder(OUT)[1])
    )
    np.testing.assert_array_equal(new, np.pad(old, [(0, 0), (0, 32)]))


def test_settings_that_lie_only_beside_the_config():
    config, tensors = read_folder(quantised_model(IN, quantiser_for("gptq with desc_act")))
    settings = config.pop("quantization_config") | {"sym": True}
    del settings["quant_method"]
    (write_folder(IN, config, tensors) / "quantize_config.json").write_text(json.dumps(settings))
    result = align(IN, None, mlp=10)
    assert result.axes[1].new == 160
    assert result.notes == ["vLLM will refuse the model: it does not run GPTQ with desc_act"]


def test_the_ranks_that_fit_follow_from_the_groups():
    for width, ranks in [(96, [1]), (128, [1, 2])]:
        align(quantised_model(IN, quantiser_for("awq"), width=width), OUT, vocab=2)
        assert align(OUT, None).ranks == ranks


def test_a_quantised_head_keeps_its_vocabulary():
    quantised_model(IN, quantiser_for("int8 by row"), only="lm_head")
    with pytest.raises(ArgumentError, match=r"must stay 37, as lm_head.* no mean row"):
        align(IN, None, vocab=64)
    (note,) = align(IN, None, tensor_parallel=3).notes
    assert "vLLM will refuse the model on 3 ranks: it rounds the vocabulary up to 64" in note


@pytest.mark.parametrize(
    ("quantiser", "model", "cause"),
    [
        (Quantiser("gptq", 4, (1, None), symmetric=False), {}, "no one value stands for 0"),
        (quantiser_for("awq"), {"width": 72}, "ends in part of a group"),
        (quantiser_for("fp8 in blocks"), {"width": 80, "fused": True}, "ends in part of a group"),
    ],
)
def test_a_width_that_cannot_grow_exactly(quantiser, model, cause):
    with pytest.raises(ArgumentError, match=cause):
        align(quantised_model(IN, quantiser, **model), None, mlp=128)


@pytest.mark.parametrize(
    ("scheme", "settings", "error", "message"),
    [
        ("awq", {"quant_method": "bitsandbytes"}, ArgumentError, "quantised with bitsandbytes"),
        ("awq", {"version": "GEMV"}, ArgumentError, "awq and version = GEMV"),
        ("gptq", {"checkpoint_format": "marlin"}, ArgumentError, "checkpoint_format = marlin"),
        ("packed", {"format": "nvfp4-pack-quantized"}, ArgumentError, "nvfp4-pack-quantized"),
        ("packed", {"transform_config": {"a": 1}}, ArgumentError, "transform_config"),
        ("packed", {"sparsity_config": {"format": "sparse-24"}}, ArgumentError, "sparse-24"),
        ("gptq", {"group_size": 16}, ArgumentError, "has the shape"),
        ("awq", {"quant_method": "gptq"}, ArgumentError, "has the shape"),
        ("awq", {"quant_method": "fp8"}, ArgumentError, "by no scheme that the config states"),
        ("gptq", {"group_size": 0}, ParseError, "0 is no group size"),
        ("packed", {"config_groups": [1]}, ParseError, "are not valid"),
    ],
)
def test_any_other_scheme_is_refused(scheme, settings, error, message):
    config, tensors = read_folder(quantised_model(IN, quantiser_for(scheme)))
    config["quantization_config"] |= settings
    with pytest.raises(error, match=message):
        align(write_folder(IN, config, tensors), OUT, mlp=128)
    assert not OUT.exists()


def test_a_damaged_g_idx_leaves_no_output():
    config, tensors = read_folder(quantised_model(IN, quantiser_for("gptq")))
    tensors["model.layers.0.self_attn.o_proj.g_idx"] = np.full(192, 6, "i4")
    with pytest.raises(ArgumentError, match="names the group 6, of 6"):
        align(write_folder(IN, config, tensors), OUT, heads=4)
    assert not OUT.exists()


@pytest.mark.parametrize("scheme", ["gptq", "awq", "packed", "fp8 in blocks"])
def test_weights_moves_no_quantised_tensor(scheme):
    file = quantised_model(IN, quantiser_for(scheme)) / "model.safetensors"
    (IN / "config.json").unlink()
    join = Rule(["*.q_proj.*", "*.k_proj.*", "*.v_proj.*"], [Concat("{1}.qkv_proj.{2}")])
    hide = [Rule("*_proj.*", [Rename("{1}-{2}")]), Rule("*-*", [Transpose([1, 0])])]
    for rules in ([join], hide):
        with pytest.raises(ArgumentError, match="belongs to a quantised layer"):
            rewrite(file, None, rules)
    assert rewrite(file, None, [Rule("lm_head.*", [Transpose([1, 0])]), Rule("*.q_*", [Drop()])])


def test_weights_moves_them_if_the_user_insists():
    write_folder(
        IN, {"quantization_config": {"quant_method": "new"}}, {"a.w": np.ones((2, 3), "i1")}
    )
    words = ["weights", IN, "-o", OUT, "--transpose=1,0"]
    assert "--move-quantised" in command(*words, status=1).stderr
    command(*words, "--move-quantised")
    assert read_folder(OUT)[1]["a.w"].shape == (3, 2)
