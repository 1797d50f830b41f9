"""Lets `transformers` judge `padfold align` on a tiny model of every type.

usage: python tests/align/compare_model_types.py [--store] [MODEL_TYPE...]

It needs torch, transformers and padfold in one environment. For a type that padfold lists, each
request must be refused or keep the logits, with each task's head that the type has. For another
causal type, it tries the listed families and prints the line for families.toml if one fits.

With --store, it rewrites answers/model_types.jsonl, which holds digests of the outputs that were
right. The tests hold padfold to those, so they need no PyTorch.
"""

import argparse
import json
import re
import shutil
import sys
import tempfile
import warnings
from pathlib import Path

import torch
import transformers
from tiny_models import MODEL_TYPES, REQUESTS, digest, model_types, read_model, write_model
from transformers.models.auto import modeling_auto

from padfold import Error
from padfold.align import align
from padfold.align.architecture import load_shipped, shipped

TASKS = {
    "CausalLM": modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    "Seq2SeqLM": modeling_auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES,
    "SpeechSeq2Seq": modeling_auto.MODEL_FOR_SPEECH_SEQ_2_SEQ_MAPPING_NAMES,
    "ImageTextToText": modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES,
    "MaskedLM": modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES,
    "SequenceClassification": modeling_auto.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES,
    "QuestionAnswering": modeling_auto.MODEL_FOR_QUESTION_ANSWERING_MAPPING_NAMES,
}
VOCAB = 37
IDS = torch.tensor([[5, 36, 11, 3, 20, 9, 2]])
# A config gets the value of the first pattern that fits each of its keys.
SIZES = {
    r"vocab_size|decoder_vocab_size": VOCAB,
    r"hidden_size|d_model|n_embd|dim|embed_dim|word_embed_proj_dim|emb_dim|out_hidden_size": 48,
    r"(num_hidden|n|num|encoder|decoder|num_decoder)_layers?|depth": 4,
    r"num_key_value_heads|linear_num_key_heads|(mamba_)?n_groups": 2,
    r"(num_|n_|(num_|encoder_|decoder_|)attention_)heads?|linear_num_value_heads": 6,
    r"mamba_n(um)?_heads|linear_num_heads": 12,
    r"(.*_)?head_dim|d_kv|mamba_d_head|mamba_d_state|(mamba_)?chunk_size|rotary_dim": 8,
    r"moe_intermediate_size": 16,
    r".*shared.*_size": 24,
    r".*(intermediate_size.*|ffn_dim|ffn_hidden_size)|d_ff|n_inner|hidden_dim|dff": 40,
    r"(num|n_routed|num_local|moe_num)_experts": 4,
    r"num_experts_per_tok(en)?|moe_k|(n|num|moe_num)_shared_experts": 2,
    r"n_group|topk_group|first_k_dense_replace|num_dense_layers|bos_token_id": 1,
    r"(q|kv)_lora_rank|(input_|output_)?embedding_size": 20,
    r"max_position_embeddings|n_positions|max_(source|target)_positions|max_seq_len": 16,
    r"pad_token_id": 0,
    r"eos_token_id|decoder_start_token_id": 2,
}
# Where these are left out, padfold must find them, and write them under the right key.
DERIVED = ("n_inner", "intermediate_size", "head_dim")
LATENT = {"num_key_value_heads": 6, "qk_head_dim": 16}
CONVOLVED = {"layer_types": ["conv", "full_attention"] * 2}
GEMMA_3 = {"vision_config": {"image_size": 4, "patch_size": 2}, "mm_tokens_per_image": 4}
# What the patterns cannot know, and options that bring out more of a type's tensors.
OPTIONS = {
    **dict.fromkeys(["deepseek_v2", "deepseek_v3", "glm4_moe_lite", "minicpm3", "youtu"], LATENT),
    **dict.fromkeys(["axk1", "sarvam_mla", "deepseek_v32", "glm_moe_dsa"], LATENT),
    **dict.fromkeys(["lfm2_moe", "lfm3"], CONVOLVED),
    "bamba": {"attn_layer_indices": [1]},
    "cohere": {"use_qk_norm": True},
    "falcon_h1": {"mamba_d_ssm": 96},
    "gemma3": GEMMA_3,
    "gpt_neo": {"attention_types": [[["global", "local"], 2]]},
    "granitemoehybrid": {"layer_types": ["mamba", "attention"] * 2},
    "hunyuan_v1_dense": {"head_dim": 8},
    "jamba": {"attn_layer_period": 2, "attn_layer_offset": 1, "use_mamba_kernels": False},
    "llama4": {
        "vision_config": {"image_size": 4, "patch_size": 2, "vision_output_dim": 8}
        | {"projector_input_dim": 8, "projector_output_dim": 8}
    },
    "llama4_text": {"interleave_moe_layer_step": 2},
    "ministral": {"head_dim": 8},
    "whisper": {"num_mel_bins": 4},
}


def small(defaults, options):
    settings = {}
    for key, value in defaults.items():
        if isinstance(value, dict) and key.endswith("_config"):
            settings[key] = small(value, options.get(key, {}))
            settings[key] |= {name: value[name] for name in {"model_type"} & value.keys()}
        elif key in options:
            settings[key] = options[key]
        elif type(value) is int or (value is None and key not in DERIVED):
            for pattern, size in SIZES.items():
                if re.fullmatch(pattern, key):
                    settings.setdefault(key, size)
    return options | settings


def tiny_model(kind, task, folder):
    """The config and the shapes that `transformers` saves."""
    defaults = transformers.AutoConfig.for_model(kind).to_dict()
    config = transformers.AutoConfig.for_model(kind, **small(defaults, OPTIONS.get(kind, {})))
    auto = getattr(transformers, f"AutoModelFor{task}")
    with torch.device("meta"):
        assert auto.from_config(config).num_parameters() < 3e7, "it is not small"
    auto.from_config(config).float().save_pretrained(folder)
    config, tensors = read_model(folder)
    floats = {name: array for name, array in tensors.items() if array.dtype.kind == "f"}
    model = {"config": config, "shapes": {name: list(t.shape) for name, t in floats.items()}}
    write_model(folder, model, {name: tensors[name] for name in tensors.keys() - floats.keys()})
    return model


def logits(task, folder):
    auto = getattr(transformers, f"AutoModelFor{task}")
    model, problems = auto.from_pretrained(folder, output_loading_info=True)
    assert not any(problems.values()), f"it loads with {problems}"
    inputs = {"input_ids": IDS}
    if task == "SpeechSeq2Seq":
        inputs = {"input_features": torch.linspace(-1, 1, 128).view(1, 4, 32)}
    if "Seq2Seq" in task:
        inputs["decoder_input_ids"] = IDS
    result = model(**inputs, **({"use_cache": False} if task == "CausalLM" else {}))
    return result.start_logits if task == "QuestionAnswering" else result.logits[..., :VOCAB]


def compare(task, work, expected, architecture=None):
    """The folder that each request made, or None where it was refused."""
    made = {}
    for name, request in REQUESTS.items():
        shutil.rmtree(out := work / name, ignore_errors=True)
        # The dry run raises if padfold cannot read the model at all.
        align(work / "in", None, architecture=architecture)
        try:
            align(work / "in", out, architecture=architecture, **request)
        except Error:
            made[name] = None
            continue
        moved = (logits(task, out) - expected).abs().max() / expected.std()
        assert moved < 1e-3, f"after {request}, the logits move by {moved:.2g} of their spread"
        made[name] = out
    return made


def record(kind, task, model, made):
    """One tensor stands for all whose names differ only in numbers."""
    alike = {(re.sub(r"\d+\.", "", n), *shape): n for n, shape in model["shapes"].items()}
    shapes = {name: model["shapes"][name] for name in alike.values()}
    digests = {name: out and digest(out, shapes) for name, out in made.items()}
    return {"type": kind, "task": task, "digests": digests} | model | {"shapes": shapes}


def judge(kind, work):
    """The records of a listed type, one for each of its tasks."""
    records = []
    for task in (task for task, kinds in TASKS.items() if kind in kinds):
        try:
            model, expected = tiny_model(kind, task, work / "in"), logits(task, work / "in")
        except Exception:
            # transformers cannot load some of its own heads again.
            if task in ("SequenceClassification", "QuestionAnswering"):
                continue
            raise
        # A wrapper's causal model is saved as its text model, which has a type of its own.
        if model["config"]["model_type"] == kind or kind not in TASKS["ImageTextToText"]:
            try:
                made = compare(task, work, expected)
            except Exception as error:
                raise AssertionError(f"{task}: {error}") from error
            assert any(made.values()), f"{task}: every request is refused"
            records.append(record(kind, task, model, made))
    return records


def family_for(kind, work):
    """The listed type that explains the fewest tensors among those that fit."""
    tiny_model(kind, "CausalLM", work / "in")
    expected, own = logits("CausalLM", work / "in"), work / "own.toml"
    for family in sorted(shipped(), key=lambda name: len(load_shipped(name).tensors)):
        own.write_text(f'version = 1\nextends = "{family}"')
        try:
            if any(compare("CausalLM", work, expected, own).values()):
                return family
        except Exception:
            continue
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--store", action="store_true")
    parser.add_argument("kinds", nargs="*", default=sorted({*TASKS["CausalLM"], *shipped()}))
    args = parser.parse_args()
    transformers.logging.set_verbosity(transformers.logging.CRITICAL)
    transformers.logging.disable_progress_bar()
    warnings.simplefilter("ignore")
    torch.set_grad_enabled(False)
    stored, wrong, unknown = model_types() if MODEL_TYPES.exists() else {}, [], []
    for kind in args.kinds:
        with tempfile.TemporaryDirectory() as folder:
            try:
                if kind in shipped():
                    records = judge(kind, Path(folder))
                    # The other tasks add only a small head to the same model.
                    stored[kind] = max(records[:2], key=lambda each: len(each["shapes"]))
                    grown = [name for name, made in stored[kind]["digests"].items() if made]
                    print(f"{kind}: right for {', '.join(grown)}", flush=True)
                elif family := family_for(kind, Path(folder)):
                    print(f'{kind}: not listed, but fits this line: {kind} = "{family}"')
                else:
                    unknown.append(kind)
            except Exception as error:
                (wrong if kind in shipped() else unknown).append(kind)
                cause = "WRONG" if kind in shipped() else "no tiny model"
                print(f"{kind}: {cause}: {error!r:.300}", flush=True)
    print(
        f"need a description: {', '.join(unknown) or 'none'}\nwrong: {', '.join(wrong) or 'none'}"
    )
    if args.store:
        kept = (stored[kind] for kind in shipped() if kind in stored and kind not in wrong)
        MODEL_TYPES.write_text("".join(json.dumps(r, separators=(",", ":")) + "\n" for r in kept))
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main())
