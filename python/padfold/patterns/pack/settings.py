"""What one run of the pass packs for."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

from padfold.ir import Op
from padfold.patterns.pack.convolution_plans import Plan
from padfold.patterns.pack.costs import Costs
from padfold.patterns.pack.targets import Tiles


class Settings(NamedTuple):
    tiles: Tiles | Mapping[str, Tiles]
    """For `linalg.mmt4d`: the user's own, which never shrink, or a target's by element type."""
    costs: Costs | None
    """Without them, whatever can be an `mmt4d` is one."""
    reorders_sums: bool
    given: Collection[Op]
    """The ops that were there before the pass."""
    is_small: bool
    """The factors of all products fit the last cache together."""
    plans: dict[Op, Plan | None]
    """Of the convolutions that have been looked at. Several patterns ask for each."""
