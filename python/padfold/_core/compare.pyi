"""What the checker asks of a module's structure, in time linear in its size."""

from collections.abc import Sequence
from typing import Self, final

from padfold._core import Module, Op, Type, Value
from padfold._core.data import Data

__all__ = ["Digests", "cleanup_fault", "data_digest", "is_private", "restore", "stages"]

@final
class Digests:
    """Hashes that are equal, in any two modules, only for things that mean the same.

    Names of values, locations and the names of aliases do not count. The hash is None where data
    is `__elided__`. The module must not change while this object is in use.
    """

    def __new__(cls, module: Module, by_identity: bool = False) -> Self:
        """With `by_identity`, no weight is read, and the hashes serve only among living clones."""
    def op(self, op: Op) -> bytes | None:
        """It covers the regions, the weights, and every function and global that the op reaches."""
    def outline(self, op: Op) -> tuple[bytes | None, list[Value]]:
        """Like `op`, but the tensor constants in its regions are listed and not read."""
    def relabel(self, op: Op, label: str) -> None:
        """From now on, `op` counts as no more than `label` for the ops that name it."""
    def attribute(self, op: Op, name: str) -> bytes | None: ...
    def type(self, type: Type) -> bytes | None: ...

def data_digest(data: Data) -> bytes: ...
def is_private(module: Module, op: Op) -> bool: ...
def stages(
    module: Module, function: Op, wanted: Sequence[Op], ignored: Sequence[Op]
) -> list[int] | None:
    """Per wanted op, a number that grows at each call or store that is not `ignored`.

    None if the function has no such op.
    """

def cleanup_fault(before: Module, after: Module) -> tuple[Op, str] | None:
    """None if `after` is its clone `before`, less dead and duplicate ops. Else an op, and why."""

def restore(module: Module, clone: Module) -> None:
    """Undo every edit since the clone was made. Handles from that time are valid again."""
