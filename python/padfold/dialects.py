"""Warns of tensor work in a dialect that no pass rewrites, and says how to lower it to linalg."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Sequence

from padfold.ir import Op

_STABLEHLO = "iree-opt {} --iree-stablehlo-input-transformation-pipeline -o linalg.mlir"
# IREE's own `torch-to-iree` would hide the arguments behind buffers, where no shape can be set.
_TORCH = (
    "iree-opt {} --pass-pipeline='builtin.module(%s-to-torch-backend-pipeline,"
    "torch-backend-to-linalg-on-tensors-backend-pipeline)' -o linalg.mlir"
)
_ONNX = _TORCH % "torch-onnx"
_LOWERINGS = {
    "stablehlo": _STABLEHLO,
    "chlo": _STABLEHLO,
    "vhlo": _STABLEHLO,
    "tosa": "iree-opt {} --iree-tosa-input-transformation-pipeline -o linalg.mlir",
    "torch": _TORCH % "torchdynamo-export",
    "torch.onnx": _ONNX,
    # IREE does not read onnx-mlir's dialect, so that route starts from the model itself.
    "onnx": "iree-import-onnx MODEL.onnx --opset-version 17 -o torch.mlir && "
    + _ONNX.format("torch.mlir"),
}


def _dialect(op: Op) -> str:
    """torch-mlir holds each ONNX op as a `torch.operator`."""
    if op.name == "torch.operator" and '"onnx.' in str(op):
        return "torch.onnx"
    return op.name.partition(".")[0]


def lowering_advice(unknown: Sequence[Op]) -> str | None:
    """A warning, if some of these unknown ops belong to a front end's dialect."""
    work = [op for op in unknown if op.name.partition(".")[0] in _LOWERINGS]
    counts = Counter(map(_dialect, work))
    if not counts:
        return None
    dialect = "torch.onnx" if "torch.onnx" in counts else counts.most_common(1)[0][0]
    name, file = dialect.rpartition(".")[2], work[0].location.file
    command = _LOWERINGS[dialect].format(
        "MODEL.mlir" if file.startswith("<") else shlex.quote(file)
    )
    ops = "1 op is" if counts[dialect] == 1 else f"{counts[dialect]} ops are"
    return (
        f"warning: {ops} in the {name} dialect, which padfold does not rewrite; "
        f"lower the model to linalg first:\n  {command}"
    )
