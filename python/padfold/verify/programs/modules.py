"""Pairs the functions of two modules, and compares all that stands around their bodies."""

from __future__ import annotations

from collections.abc import Hashable, Iterator

from padfold._core import compare
from padfold.ir import Module, Op, Type
from padfold.ir.control import Function
from padfold.ir.shapes import Shape
from padfold.signatures import Shapes, narrowed

# These attributes of a function are compared by their meaning, and not as they are written.
_UNDERSTOOD = {"function_type", "sym_name", "sym_visibility"}


def is_private(op: Op) -> bool:
    return compare.is_private(op.module, op)


def unmodelled_change(old: Function, new: Function) -> Type | None:
    """A type that only one signature has, and that may hold a tensor: a buffer, or an encoding."""
    olds, news = ((*one.signature.inputs, *one.signature.results) for one in (old, new))
    changed = [*(x for x in news if x not in olds), *(x for x in olds if x not in news)]
    plain = ("int", "index", "float", "complex", "tensor")
    return next((x for x in changed if x.kind not in plain or (x.is_tensor and x.encoding)), None)


def functions(module: Module) -> dict[str, Function]:
    """By name, which for a function of a nested module is `module::function`."""
    found: dict[str, Function] = {}
    repeats: dict[str, int] = {}
    for function in (op for op in module.walk() if isinstance(op, Function)):
        path, parent = [function.symbol], function.parent
        while parent is not None and parent != module.op:
            path += [parent.attr("sym_name")] if parent.attr("sym_name") else []
            parent = parent.parent
        first = name = "::".join(reversed(path))
        # Modules without names may each define the same function.
        while name in found:
            repeats[first] = repeats.get(first, 1) + 1
            name = f"{first}#{repeats[first]}"
        found[name] = function
    return found


class Modules:
    """Two modules that are being compared. Neither may change meanwhile."""

    def __init__(self, before: Module, after: Module, are_clones: bool = False) -> None:
        self.before, self.after, self.are_clones = before, after, are_clones
        self.digests = {module: compare.Digests(module, are_clones) for module in (before, after)}

    def _key(self, op: Op) -> Hashable:
        return self.digests[op.module].op(op) or object()

    def _attributes(self, op: Op) -> dict[str, Hashable]:
        digests = self.digests[op.module]
        return {name: digests.attribute(op, name) or object() for name in op.attributes}

    def is_identical(self, old: Function, new: Function) -> bool:
        # Counting the ops first spares most pairs the reading of their weights.
        sizes = [sum(len(block.ops) for block in one.regions[0]) for one in (old, new)]
        return sizes[0] == sizes[1] and self._key(old) == self._key(new)

    def take_for_equal(self, name: str, old: Function, new: Function) -> None:
        """From now on, the two make no difference between the ops that name them."""
        for function in (old, new):
            self.digests[function.module].relabel(function, name)

    def _is_same_type(self, was: Type, now: Type, shape: Shape | None) -> bool:
        """Whether the types are equal, once both have the extents of `shape`."""
        old, new = (type if shape is None else narrowed(type, shape) for type in (was, now))
        if old is None or new is None:
            return False
        keys = self.digests[self.before].type(old), self.digests[self.after].type(new)
        return old == new if None in keys else keys[0] == keys[1]

    def signature_change(self, old: Function, new: Function, shapes: Shapes | None) -> str | None:
        """With `shapes`, arguments need agree only on those, and a result may gain extents."""
        if is_private(new) and not is_private(old):
            return "it is public before, and private after"
        results = [t.shape if t.is_tensor else None for t in new.signature.results]
        for word, olds, news, known in (
            ("argument", old.signature.inputs, new.signature.inputs, shapes),
            ("result", old.signature.results, new.signature.results, results),
        ):
            if len(olds) != len(news):
                return f"the number of {word}s is {len(olds)} before, and {len(news)} after"
            for position, (was, now) in enumerate(zip(olds, news, strict=True)):
                shape = None if shapes is None or known is None else known[position]
                if self._is_same_type(was, now, shape):
                    continue
                if was == now:
                    return f"{word} {position} is {was}, whose aliases or resources have changed"
                return f"{word} {position} is {was} before, and {now} after"
        return None

    def attribute_change(self, old: Function, new: Function) -> str | None:
        """The name of an attribute of the function, its arguments or its results that differs."""
        if old.attr("sym_visibility", "public") != new.attr("sym_visibility", "public"):
            return "sym_visibility"
        olds, news = self._attributes(old), self._attributes(new)
        names = (olds.keys() | news.keys()) - _UNDERSTOOD
        return min((name for name in names if olds.get(name) != news.get(name)), default=None)

    def _scope(self, op: Op | None) -> list[dict[str, Hashable]]:
        """The attributes of the modules that `op` is or stands in, innermost first."""
        found = []
        while op is not None:
            found += [self._attributes(op)] if _is_module(op) and op.attributes else []
            op = op.parent
        return found

    def outside_change(self) -> str | None:
        """What differs outside the functions. A private op counts only for those that name it."""
        sides = [list(_outside(module.op)) for module in (self.before, self.after)]
        others = [[op for op in ops if not (_is_module(op) or is_private(op))] for ops in sides]
        if list(map(self._key, others[0])) != list(map(self._key, others[1])):
            return "an op outside the functions has changed, and such ops are not modelled"
        modules = [[op for op in ops if _is_module(op) and op.attributes] for ops in sides]
        if list(map(self._scope, modules[0])) != list(map(self._scope, modules[1])):
            return "the attributes of a module have changed, and they are not modelled"
        olds, news = functions(self.before), functions(self.after)
        pairs = [*zip(*others, strict=True), *((olds[n], news[n]) for n in olds if n in news)]
        parents = {(old.parent, new.parent) for old, new in pairs}
        if any(self._scope(old) != self._scope(new) for old, new in parents):
            return "an op has moved to a module with another name or other attributes"
        return None


def _is_module(op: Op) -> bool:
    return op.name in ("builtin.module", "opaque(builtin.module)")


def _outside(op: Op) -> Iterator[Op]:
    """Modules, initializers, globals, and functions of other dialects."""
    if not isinstance(op, Function):
        yield op
    for inner in op.body.ops if _is_module(op) else ():
        yield from _outside(inner)
