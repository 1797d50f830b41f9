"""The built-in passes. Each is a frozen dataclass of its options."""

import importlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from padfold.passes.base import Pass

if TYPE_CHECKING:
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

_MODULES = ("graph", "fold", "pack_matmuls", "input_shapes", "pad_to_multiple", "pad_ops")


def _each() -> Iterator[type[Pass]]:
    """Each pass. Making a dataclass takes a millisecond, so a module loads only when it is due."""
    for module in _MODULES:
        found = vars(importlib.import_module(f"{__name__}.{module}"))
        yield from (found[name] for name in __all__ if name in found and name != "Pass")


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return next(cls for cls in _each() if cls.__name__ == name)

    def __dir__() -> list[str]:
        return __all__
