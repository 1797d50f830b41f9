"""Recognises the tensors of a quantised model, whichever quantiser made it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any, Protocol

from padfold.checkpoints.dtypes import FLOATS

_CONFIG_KEYS = ("quantization_config", "quantization", "compression_config")
# What quantisers append to the name of a layer, or of the matrix itself.
_ENDING = re.compile(
    r"(?:\.(?:qweight|qzeros|g_idx|q_weight|W_q|trellis|SCB|absmax|quant_state\.\w+"
    r"|weight_(?:packed|scale\w*|zero_point))|(?<=_proj)_(?:blocks|scales?|scale_inv))$"
)


class Stored(Protocol):
    @property
    def dtype(self) -> str: ...
    @property
    def shape(self) -> tuple[int, ...]: ...


def quantisation_settings(config: Any) -> Iterator[Any]:
    """What a model's config, or one nested in it, says of how the model was quantised."""
    for key, value in config.items() if isinstance(config, dict) else ():
        if key in _CONFIG_KEYS and value:
            yield value
        elif key.endswith("_config"):
            yield from quantisation_settings(value)


def quantised_tensors(tensors: Mapping[str, Stored], *, is_declared: bool) -> set[str]:
    """All tensors of the quantised layers but their biases.

    If the config declares a quantiser, any layer with a matrix that is not of floats counts too.
    """
    stems = {name: name[: found.start()] for name in tensors if (found := _ENDING.search(name))}
    layers = set(stems.values())
    for name, tensor in tensors.items() if is_declared else ():
        if tensor.dtype not in FLOATS and len(tensor.shape) > 1:
            layers.add(name.rpartition(".")[0] or name)
    return {
        name
        for name in (tensors if layers else ())
        if name in stems or name in layers or name.rpartition(".")[0] in layers
        if not name.endswith("bias")
    }
