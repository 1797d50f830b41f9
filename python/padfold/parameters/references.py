"""Where a module names parameters, and how such a name is spelled."""

from __future__ import annotations

import re
from typing import NamedTuple

from padfold._core import Attribute, Module, Op, Type, op_names

HOLDERS = {"util.global": "initial_value", "flow.tensor.constant": "value"}
"""The ops whose value may be a parameter, with the attribute that holds it."""

_STRING = r'"(?:[^"\\]|\\.)*"'
_NAMED = re.compile(
    rf"#(flow|stream)(?:\.parameter\.named|<parameter\.named)\s*<\s*(?:({_STRING})\s*::\s*)?"
    rf"({_STRING})\s*(?:,\s*(\{{.*\}})\s*)?>",
    re.DOTALL,
)
# No op of these dialects names a global or a parameter, and they are nearly all of a model.
_PLAIN = ("affine.", "arith.", "cf.", "complex.", "linalg.", "math.", "scf.", "tensor.")


class Reference(NamedTuple):
    """`#flow.parameter.named<"scope"::"key", {offset = 8}>`. No scope is the empty one."""

    dialect: str
    scope: str
    key: str
    config: dict[str, object]

    @staticmethod
    def read(attribute: Attribute) -> Reference | None:
        # The text of dense elements can be as long as the model.
        if not isinstance(attribute.value, Attribute):
            return None
        found = _NAMED.match(str(attribute))
        if found is None:
            return None
        dialect, scope, key, config = found.groups()
        scope, key = (Attribute(text or '""').value for text in (scope, key))
        return Reference(dialect, scope, key, Attribute(config).value if config else {})

    def attribute(self, type: Type) -> Attribute:
        scope = f"{quoted(self.scope)}::" if self.scope else ""
        return Attribute(f"#{self.dialect}.parameter.named<{scope}{quoted(self.key)}> : {type}")


def quoted(text: str) -> str:
    plain = (chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in text.encode())
    return f'"{"".join(plain)}"'


def value_type(holder: Op) -> Type:
    type: Type = holder.attr("type") if holder.name == "util.global" else holder.type
    return type


class Survey:
    """One walk over a module. Symbols are told apart by name alone, which errs towards keeping."""

    def __init__(self, module: Module) -> None:
        self.references: dict[Op, Reference] = {}
        self.resources: dict[Op, Attribute] = {}
        self.symbols: set[str] = set()
        self.loaded: set[str] = set()
        self.foreign_keys: set[str] = set()
        """Every string in an op that does something else with parameters, such as write them."""
        known = set(op_names("all"))
        for op in module.walk():
            name = op.name
            if name == "arith.constant" or name in HOLDERS:
                self._holder(op)
            elif name == "util.global.load":
                self.loaded.add(op.attr("global"))
            elif name in known or op.regions:
                if not name.startswith(_PLAIN):
                    self._other(op, " ".join(map(str, op.attributes.values())))
            else:
                self._other(op, str(op))

    def _holder(self, op: Op) -> None:
        attribute = op.attributes.get(HOLDERS.get(op.name, "value"))
        if op.name == "util.global":
            self.symbols.add(op.attr("sym_name"))
        if attribute is None:
            return
        if attribute.is_resource:
            self.resources[op] = attribute
        elif op.name in HOLDERS and (reference := Reference.read(attribute)):
            self.references[op] = reference

    def _other(self, op: Op, text: str) -> None:
        if isinstance(symbol := op.attr("sym_name"), str):
            self.symbols.add(symbol)
        if "parameter" in op.name or "parameter" in text:
            self.foreign_keys.update(Attribute(s).value for s in re.findall(_STRING, text))

    def is_constant(self, holder: Op) -> bool:
        """Whether the program reads this parameter, and nothing in it could change the value."""
        if self.references[holder].key in self.foreign_keys:
            return False
        if holder.name != "util.global":
            return True
        return holder.attr("sym_name") in self.loaded and holder.is_constant_global
