"""Aligns SmolLM2, and hands it to what comes next: a quantiser, tensor parallelism and an adapter.

It needs torch, transformers, torchao, peft and compressed-tensors, `padfold` on the PATH, and
270 MB from the Hugging Face Hub. It fails unless each loss stays.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import peft
import torch
import transformers
from aligned_models import TEXT
from compressed_tensors import quantization
from compressed_tensors.compressors import ModelCompressor
from huggingface_hub import snapshot_download
from measure import heading, row
from torchao.quantization import Float8WeightOnlyConfig, PerRow, quantize_

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FOUR_RANKS = "--tensor-parallel 4 --group-size 128"
# This makes the width and the heads grow, and the Llama a Mistral.
FIVE_RANKS = "--tensor-parallel 5"


def align(source: Path, out: Path, flags: str, *more: str | Path) -> Path:
    command = ["padfold", "align", source, "-o", out, *flags.split(), *more]
    subprocess.run(command, check=True, capture_output=True)
    return out


def load(folder: Path, **options: object) -> torch.nn.Module:
    auto = transformers.AutoModelForCausalLM
    return auto.from_pretrained(folder, dtype=torch.float32, **options)


def loss(model: torch.nn.Module, folder: Path) -> float:
    """Over the real tokens, with the tokenizer as it loads from the folder."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    ids = tokenizer(TEXT, return_tensors="pt").input_ids
    logits = model(ids).logits[0, :-1, : len(tokenizer)]
    return torch.nn.functional.cross_entropy(logits, ids[0, 1:]).item()


def after_fp8(folder: Path) -> float:
    quantize_(model := load(folder), Float8WeightOnlyConfig(granularity=PerRow()))
    return loss(model, folder)


def on_two_processes(folder: Path) -> float:
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    launch += ["--master-addr=127.0.0.1", __file__, str(folder)]
    done = subprocess.run(launch, check=True, stdout=subprocess.PIPE, text=True)
    return json.loads(done.stdout.splitlines()[-1])


def one_rank(folder: Path) -> None:
    model = load(folder, distributed_config=transformers.distributed.DistributedConfig(tp_size=2))
    weight = model.model.layers[0].self_attn.k_proj.weight
    assert 2 * len(weight.to_local()) == len(weight), "the model is not split"
    found = loss(model, folder)
    if os.environ["RANK"] == "0":
        print(found)
    torch.distributed.destroy_process_group()


def with_adapter(source: Path, folder: Path) -> Path:
    config = peft.LoraConfig(
        r=8, lora_alpha=2, target_modules="all-linear", init_lora_weights=False
    )
    peft.get_peft_model(load(source), config).save_pretrained(folder)
    return folder


def compressed(source: Path, folder: Path) -> Path:
    """Four bits in groups of 64, rounded to the nearest, and packed by compressed-tensors."""
    model = load(source)
    weights = quantization.QuantizationArgs(num_bits=4, group_size=64, symmetric=False)
    scheme = quantization.QuantizationScheme(targets=["Linear"], weights=weights)
    config = quantization.QuantizationConfig(config_groups={"all": scheme}, ignore=["lm_head"])
    quantization.apply_quantization_config(model, config)
    for layer in (each for each in model.modules() if hasattr(each, "weight_scale")):
        ends = layer.weight.unflatten(1, (-1, 64)).aminmax(dim=-1)
        scales, zeros = quantization.utils.calculate_qparams(*ends, weights)
        layer.weight_scale.copy_(scales)
        layer.weight_zero_point.copy_(zeros)
    compressor = ModelCompressor.from_pretrained_model(model, quantization_format="pack-quantized")
    compressor.compress_model(model)
    model.save_pretrained(folder)
    compressor.update_config(folder)
    transformers.AutoTokenizer.from_pretrained(source).save_pretrained(folder)
    return folder


def main(work: Path) -> int:
    old = Path(snapshot_download(MODEL, allow_patterns=["*.json", "*.txt", "*.safetensors"]))
    lora, packed = with_adapter(old, work / "lora"), compressed(old, work / "packed")
    before = loss(load(old), old)
    heading("Flags", "Then", "Loss before", "Loss after")
    results = []

    def compare(flags: str, what: str, expected: float, found: float, room: float = 1e-3) -> None:
        row(f"`{flags}`", what, f"{expected:.5f}", f"{found:.5f}")
        results.append(abs(found - expected) < room)

    for flags in (FOUR_RANKS, FIVE_RANKS):
        new = align(old, work / "new", flags)
        compare(flags, "Nothing", before, loss(load(new), new))
        # Halved columns change a row's range, so FP8 rounds it differently.
        compare(flags, "torchao's FP8", after_fp8(old), after_fp8(new), room=0.05)
        if flags == FOUR_RANKS:
            compare(flags, "Two processes", before, on_two_processes(new))
        carried = align(lora, work / "carried", flags, "--base", old)
        pairs = (old, lora), (new, carried)
        losses = (loss(peft.PeftModel.from_pretrained(load(m), a), m) for m, a in pairs)
        compare(flags, "A LoRA of `peft`, carried over", *losses)
    new = align(packed, work / "new", FIVE_RANKS)
    losses = (loss(load(folder), folder) for folder in (packed, new))
    compare(FIVE_RANKS, "Nothing, but packed by compressed-tensors first", *losses)
    return int(not all(results))


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    if sys.argv[1:]:
        sys.exit(one_rank(Path(sys.argv[1])))
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(Path(folder)))
