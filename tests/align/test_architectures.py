"""Each architecture gives the logits that `transformers` gave, before and after it is aligned."""

import re
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from align.forward import assert_same_model
from align.tiny_models import (
    ANSWERS,
    REQUESTS,
    digest,
    model_types,
    read_model,
    seeded,
    stored,
    write_model,
)
from ml_dtypes import bfloat16, finfo
from numpy.lib.stride_tricks import sliding_window_view
from support.checkpoints import contents

from padfold._core.data import Data
from padfold.align import align
from padfold.align.architecture import shipped
from padfold.align.growth import stretched
from padfold.checkpoints.tensor import Tensor
from padfold.cli.align import main
from padfold.errors import ArgumentError
from padfold.indexing.alignment import Stretch

MODEL_TYPES = model_types()


def assert_no_zeros_in_a_row(folder, group):
    """No projection has a row of zeros, or `group` zeros next to each other in a row."""
    config, tensors = read_model(folder)
    for name, array in tensors.items():
        matrix = array.T if config["model_type"] == "gpt2" else array
        if matrix.ndim > 1:
            windows = sliding_window_view(matrix, min(group, matrix.shape[-1]), -1)
            assert windows.any(-1).all(), name


@pytest.mark.parametrize("kind", shipped())
def test_each_type_gets_the_output_that_transformers_found_right(tmp_path, kind):
    model = MODEL_TYPES[kind]
    source = write_model(tmp_path / "in", model)
    for name, request in REQUESTS.items():
        if expected := model["digests"][name]:
            align(source, tmp_path / name, **request)
            assert digest(tmp_path / name, model["shapes"]) == expected, name
        else:
            with pytest.raises(ArgumentError, match="cannot meet"):
                align(source, None, **request)


def test_the_manual_lists_each_type():
    manual = (Path(__file__).parents[2] / "docs/align.md").read_text()
    table = manual.partition("## Architectures")[2].partition("\n## ")[0]
    assert set(shipped()) <= set(re.findall(r"`([\w-]+)`", table))


@pytest.mark.parametrize("kind", sorted(path.stem for path in ANSWERS.glob("*.json")))
def test_an_aligned_model_is_the_same_model(tmp_path, kind):
    answer, out, again = stored(kind), tmp_path / "out", tmp_path / "again"
    source = write_model(tmp_path / "in", answer)
    assert_same_model(source, answer["logits"])
    main([str(source), "-o", str(out), *answer["flags"].split()])
    assert read_model(out)[0] == answer["aligned_config"] != answer["config"]
    assert_same_model(out, answer["logits"])
    assert_no_zeros_in_a_row(out, 2)
    main([str(out), "-o", str(again), *answer["flags"].split()])
    assert contents(again) == contents(out)


@pytest.mark.parametrize("kind", ["mistral", "qwen2", "gemma3_text", "phi3", "t5"])
@pytest.mark.parametrize(
    "asked",
    [{"heads": 8}, {"heads": 12}, {"mlp": 64}, {"mlp": 21}, {"tensor_parallel": 24}],
    ids=str,
)
def test_other_requests(tmp_path, kind, asked):
    answer = stored(kind)
    result = align(write_model(tmp_path / "in", answer), tmp_path / "out", **asked)
    assert result.new_bytes > result.old_bytes
    assert_same_model(tmp_path / "out", answer["logits"])
    assert_no_zeros_in_a_row(tmp_path / "out", 4)


def test_the_head_counts_are_the_fewest_that_work(tmp_path):
    answer = stored("mistral")
    for kv_heads, group in product([1, 2, 3, 5], [1, 2, 3, 7]):
        sizes = {"num_attention_heads": kv_heads * group, "num_key_value_heads": kv_heads}
        config = answer["config"] | sizes
        source = write_model(tmp_path / "in", {"config": config, "shapes": {"norm.weight": [24]}})
        for heads, ranks in [(1, 4), (6, 1), (4, 6), (7, 1)]:
            expected = min(
                (shared, shared * each)
                for shared, each in product(range(kv_heads, 40), range(1, 40))
                if shared // kv_heads * each >= group and shared % ranks == 0
                if shared * each % heads == 0 and (shared % heads == 0 or heads % shared == 0)
            )
            axes = align(source, None, heads=heads, tensor_parallel=ranks).axes
            assert tuple(axis.new for axis in axes if "heads" in axis.name) == expected[::-1]


@pytest.mark.parametrize(
    ("fill", "sources", "shares"),
    [
        ("zeros", [0, 1, 2, 0, 3, 4, 5, 3, 6, 7, 6, 7, 6], [1, 1, 1, 0] * 2 + [1, 1, 0, 0, 0]),
        ("copies", [0, 1, 2, 0, 3, 4, 5, 3, 6, 7, 6, 7, 6], [1] * 13),
        (
            "halves",
            [0, 1, 2, 0, 3, 4, 5, 3, 6, 7, 6, 7, 6],
            [0.5, 1, 1, 0.5] * 2 + [0.25, 0.5, 0.5, 0.5, 0.25],
        ),
    ],
)
def test_entries_go_where_the_proofs_say(fill, sources, shares):
    stretches = [Stretch(2, 3, 4), Stretch(0, 9, 2), Stretch(1, 2, 5)]
    array = np.arange(1, 49, dtype=np.float32).reshape(2, 8, 3)
    grown = stretched(Tensor("F32", array.shape, Data.from_bytes([48], 4, array)), stretches, fill)
    expected = array[:, sources] * np.float32(shares)[:, None]
    assert (grown.shape, grown.data.read()) == (expected.shape, expected.tobytes())


@pytest.mark.parametrize("dtype", [np.float16, bfloat16, np.float32, np.float64])
def test_two_halves_add_up_to_each_float_exactly(dtype):
    """Every 16-bit pattern, at the top of a wider float and at its bottom."""
    width = np.dtype(dtype).itemsize
    bits = np.arange(1 << 16, dtype=f"u{width}")
    array = np.tile(np.concatenate([bits, bits << 8 * width - 16]), 4).view(dtype).reshape(-1, 512)
    name = {np.float16: "F16", bfloat16: "BF16", np.float32: "F32", np.float64: "F64"}[dtype]
    tensor = Tensor(name, array.shape, Data.from_bytes(array.shape, width, array.tobytes()))
    with np.errstate(invalid="ignore"):
        # Transposing on both sides makes the halves be read in scattered pieces.
        larger, smaller = (
            np.frombuffer(half.transposed([1, 0]).data.read(), dtype).astype(np.float64)
            for half in tensor.transposed([1, 0]).halves()
        )
        whole = array.ravel().astype(np.float64)
        np.testing.assert_array_equal(larger + smaller, whole)
        gap = (abs(larger) - abs(smaller))[np.isfinite(whole)]
    assert set(gap) == {0, float(finfo(dtype).smallest_subnormal)}


def test_new_channels_are_spread_among_the_real_ones(tmp_path):
    align(write_model(tmp_path / "in", stored("mistral")), tmp_path / "out", mlp=26)
    down = read_model(tmp_path / "out")[1]["model.layers.0.mlp.down_proj.weight"]
    assert np.flatnonzero(~down.any(0)).tolist() == [4, 9, 13, 17, 21, 25]


def test_stacked_experts_grow_as_separate_ones_do(tmp_path):
    def stacked(tensors):
        w1, w2, w3 = (
            np.stack(
                [tensors[f"model.layers.0.block_sparse_moe.experts.{e}.w{n}.weight"] for e in "012"]
            )
            for n in "123"
        )
        prefix = "model.layers.0.mlp.experts"
        return {f"{prefix}.gate_up_proj": np.concatenate([w1, w3], 1), f"{prefix}.down_proj": w2}

    answer = stored("mixtral")
    source = write_model(tmp_path / "in", answer, stacked(seeded(answer["shapes"])))
    align(source, tmp_path / "out", mlp=32, group_size=4)
    tensors = read_model(tmp_path / "out")[1]
    for name, array in stacked(tensors).items():
        np.testing.assert_array_equal(tensors[name], array, strict=True)


@pytest.mark.parametrize(("mlp", "setting"), [(7, "eager"), (8, None), (4, None)])
def test_experts_of_a_width_that_the_default_kernel_fails_on(tmp_path, mlp, setting):
    result = align(write_model(tmp_path / "in", stored("mixtral")), tmp_path / "out", mlp=mlp)
    assert read_model(tmp_path / "out")[0].get("experts_implementation") == setting
    assert len(result.notes) == bool(setting)


def test_sizes_that_a_nested_config_leaves_to_their_defaults(tmp_path):
    config = {"model_type": "gemma3", "text_config": {"hidden_size": 48, "intermediate_size": 8}}
    shapes = {"language_model.model.layers.0.self_attn.k_proj.weight": [1024, 48]}
    align(
        write_model(tmp_path / "in", {"config": config, "shapes": shapes}),
        tmp_path / "out",
        heads=3,
    )
    grown = {"num_attention_heads": 12, "num_key_value_heads": 6}
    assert read_model(tmp_path / "out")[0]["text_config"] == config["text_config"] | grown
