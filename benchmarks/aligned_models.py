"""Aligns pretrained models, and lets `transformers` compare each with its original.

It needs torch and transformers, `padfold` on the PATH, and about 1 GB of downloads from the Hugging
Face Hub. It fails unless each named axis grows, the loss stays to 1e-3 and greedy text is the same.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import torch
import transformers
from huggingface_hub import snapshot_download
from measure import heading, row

# Each model, its flags, and the config keys that must grow.
MODELS = [
    ("distilbert/distilgpt2", "--vocab 64 --mlp 1280", ["vocab_size", "n_inner"]),
    (
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "--heads 4 --mlp 1024",
        ["num_attention_heads", "num_key_value_heads", "intermediate_size"],
    ),
    ("google-t5/t5-small", "--tensor-parallel 6", ["vocab_size", "num_heads", "d_ff"]),
]
PROMPT = "translate English to German: The library opens at nine, and the train leaves at ten."
ANSWER = "Die Bibliothek öffnet um neun, und der Zug fährt um zehn."
TEXT = "A matrix is a table of numbers. To multiply two of them, take each row of the first and"


def behaviour(folder: str | Path) -> tuple[transformers.PretrainedConfig, float, list[int]]:
    """The config, the loss on one text, and 30 greedy tokens."""
    config = transformers.AutoConfig.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    auto = transformers.AutoModelForCausalLM
    inputs = tokenizer(TEXT, return_tensors="pt")
    labels = inputs.input_ids
    if config.is_encoder_decoder:
        auto = transformers.AutoModelForSeq2SeqLM
        inputs = tokenizer(PROMPT, return_tensors="pt")
        labels = tokenizer(ANSWER, return_tensors="pt").input_ids
    model, problems = auto.from_pretrained(folder, dtype=torch.float32, output_loading_info=True)
    assert not problems["missing_keys"], problems
    assert not problems["mismatched_keys"], problems
    with torch.no_grad():
        loss = model(**inputs, labels=labels).loss.item()
        tokens = model.generate(**inputs, max_new_tokens=30, do_sample=False)
    return config, loss, tokens[0].tolist()


def size(config: transformers.PretrainedConfig, key: str) -> int:
    # GPT-2 leaves `n_inner` empty for four times the hidden size.
    return getattr(config, key) or 4 * config.hidden_size


def holds(name: str, flags: str, keys: list[str], out: Path) -> bool:
    source = snapshot_download(name, allow_patterns=["*.json", "*.txt", "*.model", "*.safetensors"])
    command = ["padfold", "align", source, "-o", out, *flags.split()]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    (old, old_loss, old_text), (new, loss, text) = behaviour(source), behaviour(out)
    sizes = ", ".join(f"`{key}` {size(old, key)} to {size(new, key)}" for key in keys)
    same = "same" if text == old_text else "differs"
    row(name, f"`{flags}`", sizes, f"{old_loss:.5f}", f"{loss:.5f}", same)
    grew = all(size(new, key) > size(old, key) for key in keys)
    return grew and abs(loss - old_loss) <= 1e-3 and text == old_text


def main() -> int:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    heading("Model", "Flags", "Sizes", "Loss before", "Loss after", "Greedy text")
    results = []
    for model in MODELS:
        with tempfile.TemporaryDirectory() as out:
            results.append(holds(*model, Path(out)))
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
