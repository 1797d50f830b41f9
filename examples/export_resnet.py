"""Exports ResNet-18 to linalg on tensors, with a sample input and PyTorch's answer.

It needs torch, timm and torch-mlir, and downloads the pretrained weights.
"""

from pathlib import Path

import numpy as np
import timm
import torch
from torch_mlir import fx

model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
image = torch.randn(1, 3, 224, 224, generator=torch.Generator().manual_seed(0))

mlir = fx.export_and_import(model, image, output_type="linalg-on-tensors", func_name="main")
Path("resnet18.mlir").write_text(str(mlir))
np.save("resnet18.in0.npy", image.numpy())
np.save("resnet18.ref.npy", model(image).detach().numpy())
