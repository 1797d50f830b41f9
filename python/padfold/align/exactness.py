"""How far each size of a model may grow without changing its answers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from math import gcd, lcm
from typing import NamedTuple, cast

from padfold.align.config import Config
from padfold.align.forms import Dimension, Form
from padfold.align.shapes import axis_of, sizes_that_grow, value_of

_ALIBI = "heads", "ALiBi derives the slope of each head from the number of heads"
_HEAD_NORM = "heads", "a norm runs across all heads"
_WIDTH_NORM = "mlp", "a norm runs over the MLP width"
_WIDTH_STATISTICS = "mlp", "the activation uses statistics over the MLP width"

# These hold whatever a user's architecture file says, since some of them leave no tensor behind.
_BY_MODEL_TYPE = {
    **{kind: [_ALIBI] for kind in ("bloom", "mpt")},
    **{kind: [_HEAD_NORM] for kind in ("olmo2", "olmo3", "olmoe", "flex_olmo")},
    **{kind: [_WIDTH_STATISTICS] for kind in ("gemma3n", "gemma3n_text")},
    "bitnet": [_HEAD_NORM, _WIDTH_NORM],
    "falcon": [("heads", "the head size follows from the hidden size, or ALiBi is in use")],
}


class Limits(NamedTuple):
    fixed: dict[str, str]
    """Each axis or single size that must stay as it is, with the reason."""
    units: dict[str, int]
    """For each size of a quantised layer, the fewest heads or channels that make whole groups."""
    unknown: dict[str, str]
    """Each axis with a tensor that may or may not sum over it, and that tensor. Nothing may be
    copied along such an axis, since zeros alone are right in both cases."""

    def reason(self, size: str) -> str | None:
        return self.fixed.get(size) or self.fixed.get(str(axis_of(size)))


def limits_of(config: Config, forms: Mapping[str, Form]) -> Limits:
    limits = Limits({}, {}, {})
    if "head_size" not in config.sizes:
        limits.fixed["heads"] = "the head size follows from the hidden size, which is never padded"
    # One name stands for all tensors of its form. A bias differs from a norm only by its name.
    kinds = {(form, name.endswith("bias")): name for name, form in reversed(list(forms.items()))}
    for (form, is_bias), name in kinds.items():
        is_scale = len(form.dimensions) == 1 and not is_bias
        for dimension in form.dimensions:
            for size in sizes_that_grow(dimension.extent):
                axis = str(axis_of(size))
                if dimension.role == "unknown" and size != "vocab":
                    limits.unknown[axis] = name
                if form.scheme:
                    _limit_quantised(limits, config, name, form, dimension, size)
                # A value for each head, such as an attention sink, concerns that head alone.
                elif is_scale and dimension.extent not in ((("heads",),), (("vocab",),)):
                    limits.fixed[axis] = f"{name} scales all of it, as a norm does"
    for size in limits.units:
        if (axis := str(axis_of(size))) in limits.unknown:
            limits.fixed[axis] = f"it is quantised, and {limits.unknown[axis]} has no arrow"
    limits.fixed.update(_declared(config))
    return limits


def _limit_quantised(
    limits: Limits, config: Config, name: str, form: Form, dimension: Dimension, size: str
) -> None:
    assert form.scheme
    entries, axis = cast(int, dimension.unit.entries), str(axis_of(size))
    unit = limits.units.get(size, 1)
    for term in (term for term in dimension.extent if size in term):
        inner = value_of(term[term.index(size) + 1 :], config.sizes)
        unit = lcm(unit, entries // gcd(entries, inner))
    limits.units[size] = unit

    is_input = dimension.role == "input"
    # Each repeat of a size, as in `2 * mlp`, must start a unit of its own.
    pieces = (term[term.index(size) :] if size in term else term for term in dimension.extent)
    is_ragged = any(value_of(piece, config.sizes) % entries for piece in pieces)
    # The rest of a last group can be filled with values that stand for 0, if there are any.
    can_be_filled = axis == "mlp" and dimension.extent == ((size,),) and not dimension.is_packed
    if size == "vocab":
        limits.fixed[size] = f"{name} is quantised, so it has no mean row to give to new tokens"
    elif is_ragged and not (can_be_filled and form.scheme.is_symmetric):
        limits.fixed[size if axis == "mlp" else axis] = f"{name} ends in part of a group or word"
    elif is_input and form.scheme.inputs is None and not form.scheme.is_symmetric:
        reason = f"{name} has a zero point for each whole row, so no one value stands for 0"
        limits.fixed[size if axis == "mlp" else axis] = reason


def _declared(config: Config) -> Iterator[tuple[str, str]]:
    for kind in sorted(config.model_types()):
        yield from _BY_MODEL_TYPE.get(kind, ())
    keys = {key: value for key, value in config.settings() if value}
    if any(k.rpartition(".")[2] in ("alibi", "use_alibi") or v == "alibi" for k, v in keys.items()):
        yield _ALIBI
    section = config.architecture.section
    prefix = f"{section}." if section else ""
    for axis, reason, if_set in config.architecture.fixed:
        if not if_set or any(prefix + key in keys for key in if_set):
            yield axis, reason
