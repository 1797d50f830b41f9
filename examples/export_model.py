"""Exports a pretrained model to linalg on tensors, with sample inputs and PyTorch's answer.

`python export_model.py vit` writes vit.mlir, vit.in0.npy and vit.ref.npy. It needs torch, timm,
transformers and torch-mlir, and downloads the weights.
"""

import argparse
from pathlib import Path

import numpy as np
import timm
import torch
import transformers
from torch_mlir import fx


class FirstOutput(torch.nn.Module):
    """A Hugging Face model that takes its inputs by position, and gives one tensor."""

    def __init__(self, kind: type, name: str, *inputs: str) -> None:
        super().__init__()
        self.model, self.inputs = kind.from_pretrained(name, attn_implementation="eager"), inputs
        self.model.config.use_cache = False

    def forward(self, *tensors: torch.Tensor) -> torch.Tensor:
        return self.model(**dict(zip(self.inputs, tensors, strict=True)))[0]


torch.manual_seed(0)
IMAGE = (torch.randn(1, 3, 224, 224),)
TEXT = torch.randint(1000, 20000, (1, 50)), torch.ones(1, 50, dtype=torch.long)
TOKENS = "input_ids", "attention_mask"
MODELS = {
    "resnet18": (IMAGE, lambda: timm.create_model("resnet18.a1_in1k", pretrained=True)),
    "vit": (
        IMAGE,
        lambda: FirstOutput(
            transformers.ViTForImageClassification, "google/vit-base-patch16-224", "pixel_values"
        ),
    ),
    "minilm": (
        TEXT,
        lambda: FirstOutput(
            transformers.BertModel, "sentence-transformers/all-MiniLM-L6-v2", *TOKENS
        ),
    ),
    "distilgpt2": (
        TEXT,
        lambda: FirstOutput(transformers.GPT2LMHeadModel, "distilbert/distilgpt2", *TOKENS),
    ),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("name", choices=MODELS)
name = parser.parse_args().name
inputs, create = MODELS[name]
model = create().eval()
# torch-mlir imports only persistent buffers.
for module in model.modules():
    module._non_persistent_buffers_set.clear()

mlir = fx.export_and_import(model, *inputs, output_type="linalg-on-tensors", func_name="main")
Path(f"{name}.mlir").write_text(str(mlir))
for position, tensor in enumerate(inputs):
    np.save(f"{name}.in{position}.npy", tensor.numpy())
np.save(f"{name}.ref.npy", model(*inputs).detach().numpy())
