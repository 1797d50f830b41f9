"""Reads how a model was quantised: its layout, bits and groups. Any other scheme is refused."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, NamedTuple

from padfold.align.config import Config, read_config
from padfold.checkpoints.quantised import quantisation_settings
from padfold.errors import ArgumentError, ParseError

REQUANTISE = "align the model that it was made from, and quantise the result"

# Early checkpoints keep their settings only in a file beside the config.
SIDE_FILES = {"quantize_config.json": "gptq", "quant_config.json": "awq"}
_COMPRESSED_LAYOUTS = {
    "pack-quantized": "packed",
    **dict.fromkeys(["float-quantized", "int-quantized", "naive-quantized"], "unpacked"),
}


class Scheme(NamedTuple):
    """A model may use several, each for some of its layers."""

    layout: str
    """A table of `layouts.toml`."""
    bits: int
    outputs: int | None
    """How many outputs share a scale. None stands for all of them."""
    inputs: int | None
    is_symmetric: bool
    vllm_refuses: str | None = None
    """What vLLM has no kernel for, whatever the sizes."""


def read_schemes(config: Config) -> list[Scheme]:
    """It is empty if the model is not quantised."""
    path, settings = config.path, list(quantisation_settings(config.whole))
    for name, method in SIDE_FILES.items():
        if not settings and os.path.isfile(side := os.path.join(os.path.dirname(path), name)):
            path, settings = side, [{"quant_method": method} | read_config(side)]
    try:
        return list(dict.fromkeys(scheme for each in settings for scheme in _schemes(each)))
    except _Unknown as unknown:
        raise ArgumentError(
            f"{path}: the model is quantised with {unknown}, which padfold cannot grow; "
            + REQUANTISE
        ) from None
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ParseError(f"{path}: the settings of the quantiser are not valid: {cause}") from None


class _Unknown(Exception):
    """Names a scheme."""


def _schemes(settings: Mapping[str, Any]) -> Iterator[Scheme]:
    method = str(settings.get("quant_method") or "a method that it does not name").lower()
    if method not in _READERS:
        raise _Unknown(method)
    try:
        yield from _READERS[method](settings)
    except _Unknown as unknown:
        raise _Unknown(f"{method} and {unknown}") from None


def _gptq(settings: Mapping[str, Any]) -> Iterator[Scheme]:
    # `dynamic` changes the settings for the layers that a pattern matches, or with `-:` skips them.
    changes = [v for k, v in (settings.get("dynamic") or {}).items() if not k.startswith("-:")]
    for each in (settings, *({**settings, **change} for change in changes)):
        _only(each, ["checkpoint_format", "format"], ["gptq", "gptq_v2"])
        _only(each, ["pack_dtype"], ["int32"])
        _only(each, ["is_marlin_format", "rotation", "adapter"], [])
        _only(each, ["bits"], ["2", "3", "4", "8"])
        bits, group, is_symmetric = (
            int(each["bits"]),
            _group(each["group_size"]),
            each.get("sym", 1),
        )
        lacks = "GPTQ with desc_act" if each.get("desc_act") and group else None
        if bits < 4 or not is_symmetric:
            lacks = "GPTQ unless it is symmetric and has 4 or 8 bits"
        yield Scheme("gptq", bits, 1, group, bool(is_symmetric), lacks)


def _awq(settings: Mapping[str, Any]) -> Iterator[Scheme]:
    _only(settings, ["version", "format", "checkpoint_format"], ["gemm"])
    _only(settings, ["bits", "w_bit"], ["4"])
    if settings.get("backend") == "llm-awq":
        raise _Unknown("backend = llm-awq")
    yield Scheme("awq", 4, 1, _group(settings.get("q_group_size") or settings["group_size"]), False)


def _fp8(settings: Mapping[str, Any]) -> Iterator[Scheme]:
    _only(settings, ["store_dtype", "expert_dtype"], ["fp8"])
    outputs, inputs = map(_group, settings.get("weight_block_size") or (-1, -1))
    yield Scheme("fp8", 8, outputs, inputs, True)


def _compressed(settings: Mapping[str, Any]) -> Iterator[Scheme]:
    # A rotation mixes the channels, and a sparse format has tensors of its own.
    if settings.get("transform_config"):
        raise _Unknown("a transform_config")
    _only(settings.get("sparsity_config") or {}, ["format"], ["dense"])
    for group in (settings.get("config_groups") or {}).values():
        if not (weights := group.get("weights")):
            continue
        if (format := group.get("format") or settings.get("format")) not in _COMPRESSED_LAYOUTS:
            raise _Unknown(f"format = {format}")
        _only(weights, ["strategy"], ["tensor", "channel", "group", "block"])
        _only(weights, ["num_bits"], list("12345678"))
        block = 1, weights.get("group_size") or -1
        if weights.get("strategy") == "block":
            block = weights["block_structure"]
        elif weights.get("strategy") == "tensor":
            block = -1, -1
        outputs, inputs = map(_group, block)
        is_ordered = weights.get("actorder") in (True, "group", "dynamic")
        lacks = "compressed-tensors with actorder = group" if is_ordered else None
        layout, is_symmetric = _COMPRESSED_LAYOUTS[format], bool(weights.get("symmetric", True))
        yield Scheme(layout, int(weights["num_bits"]), outputs, inputs, is_symmetric, lacks)


def _only(settings: Mapping[str, Any], keys: list[str], known: Collection[str]) -> None:
    for key in keys:
        if settings.get(key) and str(settings[key]).lower() not in known:
            raise _Unknown(f"{key} = {settings[key]}")


def _group(size: object) -> int | None:
    if type(size) is not int or not (size == -1 or 0 < size < 2**31):
        raise ValueError(f"{size!r} is no group size")
    return None if size == -1 else size


_READERS: dict[str, Callable[[Mapping[str, Any]], Iterator[Scheme]]] = {
    "gptq": _gptq,
    "awq": _awq,
    "fp8": _fp8,
    "compressed-tensors": _compressed,
}
