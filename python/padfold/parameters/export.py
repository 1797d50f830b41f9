"""Turns constants of a module into parameters."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from padfold._core import Attribute, Editor, Op, Type
from padfold.ir import Constant
from padfold.parameters.references import HOLDERS, Reference, quoted


def fresh(name: str, taken: set[str]) -> str:
    """`name`, or the like with a number, which is then taken."""
    candidate = name
    while candidate in taken:
        # The count of names is new each time, so many equal names cost no search.
        candidate = f"{candidate}.{len(taken)}"
    taken.add(candidate)
    return candidate


class Exporter:
    def __init__(self, editor: Editor, symbols: set[str]) -> None:
        self._editor = editor
        self._symbols = symbols
        self._globals: dict[tuple[Op, str, str], str] = {}

    def export(self, op: Op, reference: Reference, type: Type) -> None:
        """Make `op`, a constant or a global, take its value from the parameter."""
        parameter = reference.attribute(type)
        if op.name in HOLDERS:
            self._editor.set_attribute(op, HOLDERS[op.name], parameter)
            return
        # IREE cannot load a global in the body of a linalg or tensor op, so the load goes before.
        place = top = op
        while (parent := top.parent) is not None and parent.name != "builtin.module":
            place = parent if parent.name.startswith(("linalg.", "tensor.")) else place
            top = parent
        assert parent is not None
        symbol = self._globals.get(key := (parent, reference.scope, reference.key))
        with self._edit(op) as editor:
            if symbol is None:
                plain = re.sub(r"[^\w$.]|^(?=[^A-Za-z_])", "_", reference.key, flags=re.ASCII)
                symbol = self._globals[key] = fresh(plain, self._symbols)
                editor.enter(top)
                attributes = {"sym_name": symbol, "sym_visibility": "private"}
                editor.create(
                    "util.global",
                    (),
                    (),
                    {**attributes, "type": type, "initial_value": parameter},
                    (),
                )
                editor.leave()
            editor.enter(place)
            name = Attribute(f"@{quoted(symbol)}")
            load = editor.create("util.global.load", (), (type,), {"global": name}, ())
            editor.leave()
            editor.commit(op.results, load.results, [op])

    def inline(self, op: Op, constant: Constant) -> None:
        """Write the elements in `op` itself, the one place where IREE can convert their type."""
        elements = Constant(constant.type, constant._data).attribute
        self._editor.set_attribute(op, HOLDERS.get(op.name, "value"), elements)

    def erase(self, op: Op) -> None:
        with self._edit(op) as editor:
            editor.commit((), (), [op])

    @contextmanager
    def _edit(self, op: Op) -> Iterator[Editor]:
        self._editor.begin(op)
        try:
            yield self._editor
        except BaseException:
            self._editor.rollback()
            raise
