"""IREE's external parameters: weights that a model names, and a separate file holds."""

from padfold.parameters.files import Parameters

__all__ = ["Parameters"]
