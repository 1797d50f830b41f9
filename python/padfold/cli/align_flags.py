"""The flags that `padfold align` and `padfold batch` share."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Any

from padfold.errors import OptionError

_MULTIPLES = {
    "tensor-parallel": ("RANKS", "sizes that vLLM and transformers can split among RANKS"),
    "group-size": ("G", "whole groups of G on each rank, for quantising the model later"),
    "vocab": ("N", "a vocabulary that is a multiple of N"),
    "mlp": ("N", "MLP widths that are multiples of N, those of experts included"),
    "heads": ("N", "query heads a multiple of N, and key-value heads a multiple or a divisor"),
}
_KEYWORDS = [name.replace("-", "_") for name in _MULTIPLES]


def add_align_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("aligning a Hugging Face model").add_argument
    for name, (metavar, text) in _MULTIPLES.items():
        add(f"--{name}", metavar=metavar, type=int, help=text)
    text = "heed only the rules of vllm, transformers or llama.cpp; it may be given again"
    add("--engine", metavar="NAME", action="append", type=str.lower, help=text)
    add("--base", metavar="MODEL_DIR", help="the input is a LoRA adapter of this model")
    add("--architecture", metavar="FILE.toml", help="describes a model that padfold does not know")


def align_keywords(args: Namespace) -> dict[str, Any]:
    """Those that were given, as `align` takes them."""
    given = {key: getattr(args, key) for key in (*_KEYWORDS, "engine", "base", "architecture")}
    return {key: value for key, value in given.items() if value is not None}


def require_multiple(args: Namespace) -> None:
    if not align_keywords(args).keys() & _KEYWORDS:
        raise OptionError(f"ask for at least one of --{', --'.join(_MULTIPLES)}")
