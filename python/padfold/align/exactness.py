"""Which axes of a model would change its answers, or keep it from loading, if they grew."""

from __future__ import annotations

from collections.abc import Mapping

from padfold.align.architecture import Shape, axis_of
from padfold.align.config import Config

_ALIBI = "heads", "ALiBi derives the slope of each head from the number of heads"
_HEAD_NORM = "heads", "a norm runs across all heads"
_WIDTH_NORM = "mlp", "a norm runs over the MLP width"
_WIDTH_STATISTICS = "mlp", "the activation uses statistics over the MLP width"

# These hold whatever a user's architecture file says, since some of them leave no tensor behind.
_BY_MODEL_TYPE = {
    **{kind: [_ALIBI] for kind in ("bloom", "falcon", "mpt")},
    **{kind: [_HEAD_NORM] for kind in ("olmo2", "olmo3", "olmoe", "flex_olmo")},
    **{kind: [_WIDTH_STATISTICS] for kind in ("gemma3n", "gemma3n_text")},
    "bitnet": [_HEAD_NORM, _WIDTH_NORM],
}


def fixed_axes(config: Config, shapes: Mapping[str, Shape]) -> dict[str, str]:
    """Each axis that must keep its size, with the reason. `shapes` are those of the tensors."""
    architecture, fixed = config.architecture, dict[str, str]()
    if "head_size" not in architecture.sizes:
        fixed["heads"] = "the head size follows from the hidden size, which is never padded"
    for name, shape in shapes.items():
        # A zero bias adds nothing. Any other vector along the features is the scale of a norm.
        if shape and len(shape) == 1 and not name.endswith("bias"):
            for term in shape[0]:
                for axis in set(map(axis_of, term)) & {"heads", "mlp"}:
                    if term != ("heads",):
                        fixed[str(axis)] = f"{name} scales all of it, as a norm does"
    keys = {key: value for key, value in config.settings() if value}
    for key, value in keys.items():
        last = key.rpartition(".")[2]
        if last == "model_type":
            fixed |= _BY_MODEL_TYPE.get(str(value), ())
        elif last in ("alibi", "use_alibi") or value == "alibi":
            fixed |= [_ALIBI]
    prefix = f"{architecture.section}." if architecture.section else ""
    for axis, reason, if_set in architecture.fixed:
        if not if_set or any(prefix + key in keys for key in if_set):
            fixed[axis] = reason
    return fixed
