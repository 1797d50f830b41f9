"""What serving engines need of a model's sizes.

The rules are those of vLLM 0.36, `transformers` 5.27, and the llama.cpp of llama-cpp-python 0.3.38.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from math import gcd, lcm
from typing import NamedTuple

from padfold.align.config import Config, heads_of
from padfold.align.exactness import Limits
from padfold.align.request import Request
from padfold.align.schemes import Scheme
from padfold.align.shapes import axis_of
from padfold.indexing.alignment import rank_faults

_VLLM_VOCAB = 64
_VISION_SIZES = {
    f"vision_config.{key}" for key in ("num_attention_heads", "num_heads", "intermediate_size")
}
_SHOWN = {"vllm": "vLLM"}


class Fault(NamedTuple):
    engine: str
    reason: str


class Misreading(NamedTuple):
    """An engine that loads a model with more query heads, and gives wrong answers."""

    engine: str
    model_types: tuple[str, ...]
    reason: str
    layers: int | None = None
    """The engine picks the variant by this number."""


_SCALE = "scales attention by the hidden size over the number of heads"
_FIRST_ROWS = "ignores head_dim and loads only the first rows of each projection"
_MISREADINGS = [
    Misreading("llama.cpp", ("gemma2",), _SCALE, layers=46),
    Misreading("llama.cpp", ("gemma3", "gemma3_text"), _SCALE, layers=62),
    Misreading("vllm", ("granitemoe", "granitemoeshared", "granitemoe_swa"), _FIRST_ROWS),
    Misreading("vllm", ("granitemoehybrid", "lfm2", "lfm2_moe", "olmo_hybrid"), _FIRST_ROWS),
]

# llama.cpp or its converter takes the head size of these from the hidden size, and then stops.
_LLAMA_CPP_DERIVES_HEAD_SIZE = {
    *("cohere", "cohere2", "exaone", "exaone4", "glm", "granite", "granite_swa", "granitemoe"),
    *("granitemoe_swa", "granitemoehybrid", "granitemoeshared", "jamba", "lfm2", "lfm2_moe"),
    *("olmo", "phi", "phi3", "phimoe", "qwen2", "qwen2_moe", "starcoder2"),
}


class Engines:
    """The rules of the engines that a request names, for one model."""

    def __init__(
        self, config: Config, limits: Limits, schemes: list[Scheme], request: Request
    ) -> None:
        self._config, self._limits, self._schemes = config, limits, schemes
        self._names, self._group = request.engines, request.group_size or 1

    def unit(self, size: str) -> int:
        """The fewest heads or channels that make whole groups, so a rank gets a multiple."""
        head_size = self._config.sizes.get("head_size", 1) if size == "heads" else 1
        group = self._group if size == "heads" or axis_of(size) == "mlp" else 1
        return lcm(self._limits.units.get(size, 1), group // gcd(group, head_size))

    def faults(self, sizes: Mapping[str, int], ranks: int) -> list[Fault]:
        """Why an engine would not split a model of these sizes among the ranks."""
        found = [*self.vocab_faults(sizes.get("vocab", 0), ranks), *self.head_faults(sizes, ranks)]
        for name, size in sizes.items():
            if axis_of(name) == "mlp" or (name.endswith("_heads") and not axis_of(name)):
                found += self._share_faults(name, size, ranks)
        for key, value in self._config.settings():
            if key in _VISION_SIZES and type(value) is int and value % ranks:
                reason = f"{ranks} does not divide {key}, {value}; --mm-encoder-tp-mode data"
                found.append(Fault("vllm", f"{reason} makes it leave the vision tower whole"))
        return self._named(found)

    def vocab_faults(self, vocab: int, ranks: int) -> list[Fault]:
        rounded = vocab + -vocab % _VLLM_VOCAB
        reason = f"it rounds the vocabulary up to {rounded}, which {ranks} does not divide"
        return self._named([Fault("vllm", reason)] if rounded % ranks else [])

    def head_faults(self, sizes: Mapping[str, int], ranks: int) -> list[Fault]:
        if "heads" not in sizes:
            return []
        found, shared = [], sizes.get("kv_heads", sizes["heads"])
        key = self._config.key("kv_heads" if "kv_heads" in sizes else "heads")
        if shared % ranks:
            found.append(Fault("transformers", f"{ranks} does not divide {key}, {shared}"))
        if any(rank_faults(heads_of(sizes), ranks)):
            counts = f"{sizes['heads']} query heads and {shared} key-value heads"
            return self._named([*found, Fault("vllm", f"{ranks} ranks cannot share {counts}")])
        if "head_size" in sizes:
            found += self._share_faults("heads", sizes["heads"], ranks)
        elif "hidden" in sizes and ranks > 1:
            group = lcm(self._group, *(scheme.inputs or 1 for scheme in self._schemes))
            if (share := sizes["hidden"] // ranks) % group:
                reason = f"the attention's output has {share} inputs on each rank, which is not"
                found.append(Fault("vllm", f"{reason} whole groups of {group}"))
        if "kv_heads" in sizes and ranks > 1:
            found += self._share_faults("kv_heads", max(shared, ranks), ranks)
        return self._named(found)

    def misreading(self) -> str | None:
        """Why the number of query heads must stay, if an engine would get it silently wrong."""
        layers = self._config.section.get("num_hidden_layers")
        for engine, kinds, reason, wanted in _MISREADINGS:
            is_meant = wanted in (None, layers) and self._config.model_types() & set(kinds)
            if is_meant and engine in self._names:
                others = " ".join(f"--engine {name}" for name in self._names if name != engine)
                way_out = f" (to serve it elsewhere, give {others})" if others else ""
                return f"{_shown(engine)} {reason}, so it would give wrong text{way_out}"
        return None

    def warnings(self, sizes: Mapping[str, int], ranks: int) -> Iterator[str]:
        """All that stands between a model of these sizes and an engine that runs it."""
        config, kinds = self._config, self._config.model_types()
        on_ranks = f" on {ranks} ranks" if ranks > 1 else ""
        for engine, reason in self.faults(sizes, ranks):
            yield f"{_shown(engine)} will refuse the model{on_ranks}: {reason}"
        others = [
            Fault("vllm", f"it does not run {lack}")
            for lack in sorted({scheme.vllm_refuses or "" for scheme in self._schemes} - {""})
        ]
        # A block of FP8 may hang over the end of a row, but a group of integers may not.
        groups = {scheme.inputs or 1 for scheme in self._schemes if scheme.outputs == 1}
        for group in sorted(groups | {self._group}):
            if sizes.get("hidden", 0) % group:
                hidden = f"{config.key('hidden')}, {sizes['hidden']}, is never padded"
                others.append(Fault("vllm", f"{hidden}, and is not whole groups of {group}"))
        has_new_heads = sizes.get("heads") != config.sizes.get("heads")
        if has_new_heads and kinds & _LLAMA_CPP_DERIVES_HEAD_SIZE:
            others.append(Fault("llama.cpp", "it takes the head size from the hidden size"))
        for engine, reason in self._named(others):
            yield f"{_shown(engine)} will refuse the model: {reason}"
        if has_new_heads and "qwen2" in kinds and "vllm" in self._names:
            yield (
                "older releases of vLLM, which have Qwen2 code of their own, ignore head_dim and "
                "would give wrong text; 0.36 reads it"
            )
        if "whisper" in kinds and sizes.get("vocab") != config.sizes.get("vocab"):
            yield "whisper.cpp would misread the model: it finds special tokens by vocab_size"

    def _share_faults(self, name: str, size: int, ranks: int) -> list[Fault]:
        key = self._config.key(name)
        if size % ranks:
            return [Fault("vllm", f"{ranks} does not divide {key}, {size}")]
        if size // ranks % (unit := self.unit(name)):
            reason = f"a rank's share of {key} is {size // ranks}, but whole groups take {unit}"
            return [Fault("vllm", f"{reason} or a multiple")]
        return []

    def _named(self, faults: list[Fault]) -> list[Fault]:
        return [fault for fault in faults if fault.engine in self._names]


def _shown(engine: str) -> str:
    return _SHOWN.get(engine, engine)
