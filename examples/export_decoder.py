"""Exports one step of a language model whose cache may have any length, with PyTorch's answer.

`python export_decoder.py` writes tiny_decoder.mlir, of a small random Llama, and tiny_decoder.npz.
Give the name of a Hugging Face model to export that. It needs torch, transformers and torch-mlir.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
import transformers
from torch_mlir import fx


class Step(torch.nn.Module):
    """One token and each layer's keys and values in; its logits and the longer cache out."""

    def __init__(self, model: transformers.PreTrainedModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, token: torch.Tensor, *past: torch.Tensor) -> tuple[torch.Tensor, ...]:
        cache = transformers.DynamicCache()
        for layer, pair in enumerate(zip(past[::2], past[1::2], strict=True)):
            cache.update(*pair, layer)
        logits = self.model(token, past_key_values=cache, use_cache=True).logits
        return logits, *(tensor for layer in cache.layers for tensor in (layer.keys, layer.values))


def tiny_llama() -> transformers.PreTrainedModel:
    sizes = {"vocab_size": 64, "hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 1}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    config = transformers.LlamaConfig(**sizes, **heads, initializer_range=0.3)
    return transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("name", nargs="?")
name = parser.parse_args().name
torch.manual_seed(0)
load = transformers.AutoModelForCausalLM.from_pretrained
model = (load(name, attn_implementation="eager", dtype="float32") if name else tiny_llama()).eval()
# torch-mlir imports only persistent buffers.
for module in model.modules():
    module._non_persistent_buffers_set.clear()

with torch.no_grad():
    tokens = torch.tensor([[5, 17, 42, 8]])
    _, *past = Step(model)(tokens[:, :-1])
    past = [tensor.contiguous() for tensor in past]
    for _ in range(8):
        tokens = torch.cat([tokens, model(tokens).logits[:, -1:].argmax(-1)], 1)

length = {2: torch.export.Dim.DYNAMIC}
program = torch.export.export(
    Step(model), (tokens[:, 3:4].clone(), *past), dynamic_shapes=(None, (length,) * len(past))
)
mlir = fx.export_and_import(program, output_type="linalg-on-tensors", func_name="main")
stem = Path(name).name if name else "tiny_decoder"
Path(f"{stem}.mlir").write_text(str(mlir))
np.savez(f"{stem}.npz", tokens=tokens[0].numpy(), past=torch.stack(past).numpy())
