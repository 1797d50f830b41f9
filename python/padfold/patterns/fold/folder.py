"""What every fold shares: finding constants, the limit on growth, and reusing equal results."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Literal, TypeAlias

from padfold.ir import Builder, Constant, Module, Op, Value, linalg, shape_of, tensor
from padfold.ir.builder import is_usable
from padfold.ir.constant import Derivation
from padfold.ir.view import static
from padfold.rewriting.driver import Driver
from padfold.rewriting.pattern import Declined
from padfold.signatures import narrowed

MaxGrowth: TypeAlias = int | Literal["unlimited"] | None

NOT_CONSTANT = Declined("the source is not a constant", quiet=True)
_ALLOWANCE = 1 << 20
_SMALL = 1 << 10
_FILLS = ("linalg.fill", "tensor.splat")
_HOLDERS = ("arith.constant", "util.global.load", "flow.tensor.constant")


class Folder:
    def __init__(self, max_growth: MaxGrowth = None) -> None:
        self._max_growth = max_growth
        self._always_allowed = max_growth if isinstance(max_growth, int) else _ALLOWANCE
        self._made: dict[Hashable, tuple[Constant, Value]] = {}
        self._holders: dict[int, list[Op]] | None = None
        self._symbol_uses: dict[str, int] = {}

    def fold_small_constants(self, driver: Driver) -> None:
        """Do the plainest folds in one call into Rust, unless each is to be proved."""
        if not driver.is_checked:
            largest = min(self._always_allowed, _ALLOWANCE)
            driver.report.applied.update(dict(driver.editor.fold_small_constants(largest)))

    def known(self, value: Value) -> Constant | None:
        """What `value` always is, seen through casts and fills."""
        constant = value.constant
        if constant is None:
            op = value.op
            if isinstance(op, tensor.Cast):
                return self._through_casts(value)
            if op is None or op.name not in _FILLS or (constant := _filled(op)) is None:
                return None
        type = value.type
        return constant if type.encoding is None and type.kind != "vector" else None

    def _through_casts(self, value: Value) -> Constant | None:
        types = []
        while isinstance(op := value.op, tensor.Cast):
            types.append(value.type)
            value = op.source
        if (constant := self.known(value)) is None:
            return None
        fits = all(type.encoding is None and narrowed(type, constant.shape) for type in types)
        return constant if fits else None

    def source(self, value: Value) -> Constant | Declined:
        """`known`, or why a constant op cannot be used."""
        constant = self.known(value)
        if constant is not None:
            return constant
        if value.op is None or value.op.name != "arith.constant":
            return NOT_CONSTANT
        if value.type.encoding is not None:
            return Declined("the source has an encoding")
        return Declined("the source's data is not in the file, or not in a form that can be read")

    def emit(
        self, build: Builder, op: Op, constant: Constant, sources: Sequence[Value]
    ) -> Value | Declined:
        """`constant` as the result of `op`, which reads `sources`, if the growth is allowed."""
        type = op.type if len(op.results) == 1 else constant.type
        if type.encoding is not None:
            return Declined("the result has an encoding")
        if type != constant.type and not narrowed(type, constant.shape):
            return Declined(f"the result would be a {constant.type}, which is no {type}")
        # Only what is made from a constant of the file has an origin.
        if constant._origin is None and constant._data.size > 1 and _are_fills(sources):
            # A fill is one number in the file, and compilers fuse it into the op that it feeds.
            if (element := constant.splat) is not None:
                whole = build.empty(constant.shape, element.type)
                return build.cast(build.fill(build.constant(element), whole), type)
            if constant.nbytes > _SMALL:
                return Declined("a fill is not written out", quiet=True)
        key = _recipe(constant._step) if constant._step else None
        if earlier := self._made.get(key):
            constant, value = earlier
            if is_usable(value, op):
                return build.cast(value, type)
        # A resource that is already in the file costs nothing to name again.
        is_free = earlier and constant.attribute.is_resource
        is_large = not is_free and constant._data.nbytes > self._always_allowed
        if is_large and (refusal := self._too_large(op, constant, sources)):
            return refusal
        # Beside its source, the result is in reach of every other fold of that source.
        home = sources[0].op if sources and sources[0].type.is_tensor else None
        value = build.constant(constant, before=home)
        if key is not None:
            self._made[key] = constant, value
        return build.cast(value, type)

    def _too_large(self, op: Op, constant: Constant, sources: Sequence[Value]) -> Declined | None:
        limit = self._max_growth
        if limit == "unlimited" or constant.splat is not None:
            return None
        dying = (self.known(v) for v in set(sources) if self._dies(v, op, bool(constant._step)))
        freed = sum({c._data.id: c.nbytes for c in dying if c is not None}.values())
        allowed = max(_ALLOWANCE, freed) if limit is None else limit
        if constant.nbytes - freed <= allowed:
            return None
        return Declined(
            f"the result takes {constant.nbytes} bytes and frees {freed}, "
            f"which is past the max-growth of {allowed} bytes"
        )

    def _dies(self, value: Value, op: Op, shares: bool) -> bool:
        """Whether the data of `value` leaves the file with `op` and the folds equal to it."""

        def is_last(value: Value) -> bool:
            others = (user for user in value.users if user != op and not user.is_inside(op))
            return all(shares and _is_twin(user, op) for user in others)

        if not is_last(value):
            return False
        while isinstance(cast := value.op, tensor.Cast):
            value = cast.source
            if value.use_count > 1:
                return False
        if (constant := value.constant) is None:
            return True
        holders = self._holders_of(op.module, constant)
        others = [held for held in holders if held.is_live and held.result != value]
        if not all(is_last(holder.result) for holder in others):
            return False
        return all(self._is_private(holder, holders) for holder in holders if holder.is_live)

    def _holders_of(self, module: Module, constant: Constant) -> list[Op]:
        """The ops of the input that give this very data."""
        if self._holders is None:
            self._holders, self._symbol_uses = defaultdict(list), module._symbol_uses()
            for holder in (op for name in _HOLDERS for op in module.walk(name)):
                if holder.type.is_tensor and (held := holder.result.constant):
                    self._holders[held._data.id].append(holder)
        return self._holders[constant._data.id]

    def _is_private(self, holder: Op, holders: Sequence[Op]) -> bool:
        """False for a load of a global that stays after these loads have gone."""
        name = holder.attr("global")
        definition = holder.lookup(name) if isinstance(name, str) else None
        if definition is None:
            return True
        is_private: bool = definition.attr("sym_visibility") == "private"
        return is_private and self._symbol_uses.get(name, 0) <= len(holders)


def _are_fills(values: Sequence[Value]) -> bool:
    """Whether some tensor among them is a fill, and none is a constant."""
    found = False
    for value in values:
        while isinstance(op := value.op, tensor.Cast):
            value = op.source
        if value.type.is_tensor and value.constant is not None:
            return False
        found = found or isinstance(op, linalg.Fill)
    return found


def _filled(op: Op) -> Constant | None:
    element = op.element if isinstance(op, linalg.Fill) else op.operands[0]
    scalar, shape = element and element.constant, static(shape_of(op.result))
    if scalar is None or shape is None or scalar.type.element != scalar.type:
        return None
    return scalar.broadcast(shape) if is_storable(shape, scalar.type.width) else None


def is_storable(shape: Sequence[int], width: int) -> bool:
    """Whether offsets into a tensor of this shape fit in 63 bits."""
    count = width
    for extent in shape:
        count *= max(extent, 1)
    return count < 2**63 and all(extent >= 0 for extent in shape)


def _recipe(step: Derivation) -> Hashable:
    """Equal for constants that are made in the same way from the same data."""
    method, sources, arguments = step
    key: list[Hashable] = [method, arguments]
    for source in sources:
        data, earlier = source._data, source._step
        key.append(_recipe(earlier) if earlier else (source.type, data.splat_value or data.id))
    return tuple(key)


def _is_twin(a: Op, b: Op) -> bool:
    """Whether two ops look like the same fold. A wrong yes costs only space."""

    def look(op: Op) -> object:
        border = op.border if isinstance(op, tensor.Pad) else None
        scalars = [v.constant for v in (*op.operands, border) if v and not v.type.is_tensor]
        inside = [inner.name for inner in op.walk() if inner.name != "arith.constant"]
        values = [scalar and scalar.tobytes() for scalar in scalars]
        return op.attributes, [result.type for result in op.results], values, inside

    return a.name == b.name and look(a) == look(b)
