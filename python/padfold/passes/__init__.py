"""The built-in passes. Each is a frozen dataclass of its options."""

from padfold.passes.base import Pass
from padfold.passes.fold import FoldConstants
from padfold.passes.graph import (
    CSE,
    Canonicalize,
    ConvertElementwiseToLinalg,
    EraseTrivialGenerics,
    FuseElementwiseOps,
    FusePad,
    GeneralizeNamedOps,
)
from padfold.passes.input_shapes import SetInputShapes
from padfold.passes.pack_matmuls import PackMatmuls
from padfold.passes.pad_ops import PadOps
from padfold.passes.pad_to_multiple import PadToMultiple

__all__ = [
    "CSE",
    "Canonicalize",
    "ConvertElementwiseToLinalg",
    "EraseTrivialGenerics",
    "FoldConstants",
    "FuseElementwiseOps",
    "FusePad",
    "GeneralizeNamedOps",
    "PackMatmuls",
    "PadOps",
    "PadToMultiple",
    "Pass",
    "SetInputShapes",
]
