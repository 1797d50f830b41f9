"""What patterns read and build: ops, values, types, constants, maps and sizes."""

from padfold._core import Attribute, Block, Module, Op, Type, Value
from padfold.ir import control, hints, linalg, tensor
from padfold.ir.affine import AffineMap
from padfold.ir.builder import Builder
from padfold.ir.constant import Constant
from padfold.ir.dim import Dim, Size
from padfold.ir.shapes import loop_extents, shape_of, size_of

__all__ = [
    "AffineMap",
    "Attribute",
    "Block",
    "Builder",
    "Constant",
    "Dim",
    "Module",
    "Op",
    "Size",
    "Type",
    "Value",
    "control",
    "hints",
    "linalg",
    "loop_extents",
    "shape_of",
    "size_of",
    "tensor",
]
