"""The pass that makes a dynamic model static, for inputs of known shapes."""

from __future__ import annotations

from dataclasses import MISSING, dataclass

from padfold.errors import OptionError
from padfold.passes.base import Pass, option
from padfold.rewriting.driver import Driver
from padfold.signatures import Shapes, parse_shapes


@dataclass(frozen=True)
class SetInputShapes(Pass):
    """Give the arguments static shapes, such as 1x128,_ and carry them through the program."""

    flag = "set-input-shapes"
    positional = "shapes"

    shapes: Shapes = option(MISSING, parse_shapes)
    """One entry per argument: its extents, or None to keep it. An extent of None stays dynamic."""
    function: str | None = option(None, str)
    """By default @main, or else the only public function."""

    def __post_init__(self) -> None:
        def is_shape(shape: object) -> bool:
            return isinstance(shape, list | tuple) and all(
                n is None or (isinstance(n, int) and 0 <= n < 2**63) for n in shape
            )

        shapes = self.shapes
        if not isinstance(shapes, list | tuple) or not all(
            s is None or is_shape(s) for s in shapes
        ):
            raise OptionError(
                f"--set-input-shapes: shapes is a list such as [(1, 128), None], not {shapes!r}"
            )

    def run(self, driver: Driver) -> None:
        from padfold.patterns.shapes.sweep import set_input_shapes

        set_input_shapes(driver, self.shapes, self.function)
