"""Each architecture gives the logits that `transformers` gave, before and after it is aligned."""

from itertools import product

import numpy as np
import pytest
from align.forward import logits, softmax
from align.tiny_models import read_model, seeded, stored, write_model
from support.checkpoints import contents

from padfold._core.data import Data
from padfold.align import align
from padfold.align.architecture import shipped
from padfold.align.tensors import stretched
from padfold.checkpoints.tensor import Tensor
from padfold.cli.align import main
from padfold.indexing.alignment import Stretch


def assert_same_model(folder, expected):
    real, added = np.split(logits(folder), [len(expected[0])], -1)
    np.testing.assert_allclose(real, expected, atol=2e-4)
    assert (added < real.max(-1, keepdims=True)).all()
    odds = softmax(np.concatenate([real, added], -1))
    assert (odds[:, real.shape[1] :] <= 1 / odds.shape[1]).all()


@pytest.mark.parametrize("kind", shipped())
def test_an_aligned_model_is_the_same_model(tmp_path, kind):
    answer, out, again = stored(kind), tmp_path / "out", tmp_path / "again"
    source = write_model(tmp_path / "in", answer)
    assert_same_model(source, answer["logits"])
    main([str(source), "-o", str(out), *answer["flags"].split()])
    config, tensors = read_model(out)
    assert config == answer["aligned_config"] != answer["config"]
    assert_same_model(out, answer["logits"])
    for name, array in tensors.items():
        for axis, (old, new) in enumerate(zip(answer["shapes"][name], array.shape, strict=True)):
            if new != old and new % 7 == 0:
                assert np.moveaxis(array, axis, 0).reshape(new // 7, -1).any(1).all(), name
    main([str(out), "-o", str(again), *answer["flags"].split()])
    assert contents(again) == contents(out)


@pytest.mark.parametrize("kind", ["mistral", "qwen2", "gemma3_text", "phi3", "t5"])
@pytest.mark.parametrize("asked", [{"heads": 8}, {"heads": 12}, {"mlp": 64}, {"mlp": 21}], ids=str)
def test_other_requests(tmp_path, kind, asked):
    answer = stored(kind)
    result = align(write_model(tmp_path / "in", answer), tmp_path / "out", **asked)
    assert result.new_bytes > result.old_bytes
    assert_same_model(tmp_path / "out", answer["logits"])


def test_the_head_counts_are_the_fewest_that_work(tmp_path):
    answer = stored("mistral")
    for kv_heads, group in product([1, 2, 3, 5], [1, 2, 3]):
        sizes = {"num_attention_heads": kv_heads * group, "num_key_value_heads": kv_heads}
        config = answer["config"] | sizes
        source = write_model(tmp_path / "in", {"config": config, "shapes": {"norm.weight": [24]}})
        for heads, ranks in [(1, 4), (6, 1), (4, 6), (7, 1)]:
            expected = min(
                (shared * each, shared)
                for shared, each in product(range(kv_heads, 40), range(group, 40))
                if all(
                    shared * each % n == 0 and (shared % n == 0 or n % shared == 0)
                    for n in (heads, ranks)
                )
            )
            axes = align(source, None, heads=heads, tensor_parallel=ranks).axes
            assert tuple(axis.new for axis in axes if "heads" in axis.name) == expected


def test_entries_go_where_the_proofs_say():
    stretches = [Stretch(2, 3, 3, 4), Stretch(0, 9, 0, 2), Stretch(3, 1, 3, 2)]
    array = np.arange(1, 55, dtype=np.uint8).reshape(2, 9, 3)
    grown = stretched(Tensor("U8", array.shape, Data.from_bytes([54], 1, array)), stretches)
    expected = np.zeros((2, 18, 3), np.uint8)
    expected[:, [0, 1, 2, 4, 5, 6, 12, 14, 16]] = array
    assert (grown.shape, grown.data.read()) == (expected.shape, expected.tobytes())


def test_channels_are_spread_for_common_groups_without_being_asked(tmp_path):
    align(write_model(tmp_path / "in", stored("mistral")), tmp_path / "out", mlp=256)
    up = read_model(tmp_path / "out")[1]["model.layers.0.mlp.up_proj.weight"]
    assert up.any(1).reshape(8, 32).sum(1).tolist() == [3, 3, 3, 3, 2, 2, 2, 2]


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
