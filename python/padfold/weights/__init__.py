"""Rewriting safetensors checkpoints: rules pick tensors, and steps move their elements."""

from padfold.weights.plan import Change, rewrite
from padfold.weights.recipe import load_recipe
from padfold.weights.rule import Rule
from padfold.weights.steps import Pack, Pad, PadToMultiple, Reshape, Slice, Transpose

__all__ = [
    "Change",
    "Pack",
    "Pad",
    "PadToMultiple",
    "Reshape",
    "Rule",
    "Slice",
    "Transpose",
    "load_recipe",
    "rewrite",
]
