"""An aligned model suits the engines, or the run says which of them will refuse it."""

import random
import re

import pytest
from align.forward import assert_same_model
from align.tiny_models import read_model, stored, write_model
from support.checkpoints import command

from padfold.align import align
from padfold.errors import ArgumentError, OptionError

KEYS = "vocab_size hidden_size intermediate_size num_attention_heads num_key_value_heads head_dim"
LLAMA_8B = 128256, 4096, 14336, 32, 8, 128
GEMMA_27B = 262208, 5376, 21504, 32, 16, 128


@pytest.fixture
def model(tmp_path):
    """A config, and one tensor, which is enough to work out the sizes."""

    def write(kind, sizes, **more):
        config = {"model_type": kind, **dict(zip(KEYS.split(), sizes, strict=True))} | more
        return write_model(
            tmp_path / "in", {"config": config, "shapes": {"norm.weight": sizes[1:2]}}
        )

    return write


def new_sizes(result):
    return [axis.new for axis in result.axes]


def test_any_request_without_a_warning_meets_the_rules(model):
    rng = random.Random(0)
    for _ in range(60):
        shared, size, ranks = rng.randint(1, 8), rng.choice([64, 80, 128]), rng.randint(2, 12)
        old = rng.randrange(1000, 9000), 1024, rng.randrange(900, 5000), shared * rng.randint(1, 7)
        source = model(rng.choice(["qwen3", "llama"]), (*old, shared, size))
        result = align(source, None, tensor_parallel=ranks, group_size=128)
        vocab, width, heads, shared = new_sizes(result)
        assert not [note for note in result.notes if "refuse" in note]
        assert vocab % ranks == -(-vocab // 64) * 64 % ranks == shared % ranks == 0
        assert width % (ranks * 128) == heads * size % (ranks * 128) == heads % shared == 0


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ({"tensor_parallel": 16}, [128256, 14336, 32, 16]),
        ({"tensor_parallel": 16, "engine": "vllm"}, [128256, 14336, 32, 8]),
        ({"tensor_parallel": 3}, [128256, 14337, 36, 9]),
        ({"tensor_parallel": 6, "group_size": 128}, [128256, 14592, 48, 12]),
        ({"tensor_parallel": 5}, [128260, 14340, 40, 10]),
    ],
    ids=str,
)
def test_the_sizes_for_a_llama_of_8b(model, asked, expected):
    assert new_sizes(align(model("llama", LLAMA_8B), None, **asked)) == expected


@pytest.mark.parametrize("kind", ["mistral", "t5"])
def test_the_largest_request_is_worked_out_at_once(tmp_path, kind):
    model = {"config": stored(kind)["config"] | {"d_ff": 4096, "intermediate_size": 4096}}
    source = write_model(tmp_path / "in", model | {"shapes": {}})
    result = align(source, None, tensor_parallel=4095, heads=4096, group_size=1 << 20)
    assert new_sizes(result)[2] % (4095 * 4096) == 0


def test_a_llama_becomes_a_mistral_only_if_it_must(tmp_path):
    answer = stored("mistral")
    answer["config"] |= {"model_type": "llama", "architectures": ["LlamaForCausalLM"]}
    del answer["config"]["sliding_window"], answer["config"]["max_position_embeddings"]
    source, out = write_model(tmp_path / "in", answer), tmp_path / "out"
    assert not align(source, out, tensor_parallel=4).notes
    assert read_model(out)[0]["model_type"] == "llama"
    (note,) = align(source, out, tensor_parallel=5).notes
    assert "written as the mistral" in note
    wanted = {"model_type": "mistral", "architectures": ["MistralForCausalLM"]}
    wanted |= {"sliding_window": None, "max_position_embeddings": 2048}
    assert wanted.items() <= read_model(out)[0].items()
    assert_same_model(out, answer["logits"])
    with pytest.raises(ArgumentError, match="divides hidden_size"):
        align(write_model(source, answer, attention_bias=True), None, tensor_parallel=5)


@pytest.mark.parametrize(
    ("kind", "layers", "engine", "other"),
    [
        ("gemma3_text", 62, "llama.cpp", "vllm"),
        ("gemma2", 46, "llama.cpp", "vllm"),
        ("granitemoe", 2, "vLLM", "transformers"),
    ],
)
def test_growth_that_an_engine_would_misread_is_refused(model, kind, layers, engine, other):
    source = model(kind, GEMMA_27B, num_hidden_layers=layers)
    with pytest.raises(
        ArgumentError, match=f"stay 32, as {engine} .* wrong text.*--engine {other}"
    ):
        align(source, None, tensor_parallel=3)
    assert new_sizes(align(source, None, tensor_parallel=3, engine=other))[2] > 32
    # More key-value heads alone do no harm.
    assert new_sizes(align(source, None, tensor_parallel=32))[2:] == [32, 32]


def test_other_gemmas_may_grow(model):
    source = model("gemma3_text", GEMMA_27B, num_hidden_layers=48)
    assert new_sizes(align(source, None, tensor_parallel=3))[2] > 32


@pytest.mark.parametrize(
    ("kind", "sizes", "asked", "warning"),
    [
        ("llama", (64, 576, 512, 16, 4, 64), {}, "vLLM.* hidden_size, 576.* groups of 128"),
        ("olmo2", (64, 1024, 512, 8, 2, 128), {}, "transformers.* 4 ranks.*_value_heads, 2"),
        ("olmo2", (64, 768, 512, 12, 4, 64), {}, "vLLM.*num_attention_heads is 3, but whole"),
        ("qwen2", (64, 896, 512, 14, 2, 64), {"engine": "llama.cpp"}, "llama.cpp.*head size"),
        ("qwen2", (64, 896, 512, 14, 2, 64), {"engine": "vllm"}, "older releases of vLLM"),
    ],
)
def test_what_cannot_be_mended_gets_a_warning(model, kind, sizes, asked, warning):
    (note,) = align(model(kind, sizes), None, tensor_parallel=4, group_size=128, **asked).notes
    assert re.search(warning, note)


def test_heads_that_follow_from_the_hidden_size_get_a_warning(tmp_path):
    source = write_model(tmp_path / "in", stored("gpt2"))
    (note,) = align(source, None, tensor_parallel=2, group_size=8).notes
    assert "vLLM will refuse the model on 2 ranks: the attention's output has 12 inputs" in note


def test_a_vision_tower_that_does_not_split_gets_a_warning(tmp_path):
    (note,) = align(write_model(tmp_path / "in", stored("gemma3")), None, tensor_parallel=4).notes
    assert "4 does not divide vision_config.num_attention_heads, 2" in note


def test_a_dry_run_lists_the_ranks_that_only_an_odd_vocabulary_misses(model):
    source = model("granite", (49159, 1536, 4608, 24, 12, 64))
    fitting, uneven = command("align", source, "--dry-run").stdout.splitlines()[-2:]
    assert fitting.endswith("as it is: 1")
    # vLLM rounds the vocabulary to 49216, which 3 does not divide.
    assert uneven.endswith("unevenly: 2, 4")
    assert align(source, None, engine="transformers").uneven_ranks == [2, 3, 4, 6, 12]


def test_a_dry_run_lists_the_ranks_that_fit(model):
    source = model("llama", LLAMA_8B)
    assert command("align", source, "--dry-run").stdout.endswith("as it is: 1, 2, 4, 8\n")
    assert align(source, None, engine="vllm").ranks == [1, 2, 4, 8, 16, 32]
    assert align(source, None, engine="vllm", group_size=512).ranks == [1, 2, 4]
    with pytest.raises(OptionError, match="did you mean vllm"):
        align(source, None, engine="vlm")
