"""Growing the vocabulary, MLP width or heads of a Hugging Face model, with the same answers."""

from padfold.align.aligning import Alignment, Axis, align

__all__ = ["Alignment", "Axis", "align"]
