"""Makes a program smaller while it keeps some property, by returning earlier and by cutting."""

import re
from itertools import pairwise
from typing import NamedTuple

import padfold

_NAME = re.compile(r"%[\w.$-]+")


class _Statement(NamedTuple):
    results: dict
    """The type of each value, by its name."""
    text: str


class _Sketch(NamedTuple):
    """One function, from the text that `mlir-opt` prints."""

    arguments: dict
    statements: list
    returned: list
    resources: str

    @staticmethod
    def of(text):
        aliases = dict(re.findall(r"^(#map\d*) = (.*)", text, re.M))
        text = re.sub(r"(?<=[ \[])#map\d*", lambda use: aliases[use[0]], text)
        body, lines = padfold.parse(text).op.body.ops[0].body, text.splitlines(keepends=True)
        statements = []
        for op, following in pairwise(body.ops):
            own = "".join(
                line[2:] for line in lines[op.location.line - 1 : following.location.line - 1]
            )
            types = [result.type for result in op.results]
            names = _NAME.findall(own.partition(" = ")[0]) if types else []
            if len(names) < len(types):
                names = [f"{names[0]}#{n}" for n in range(len(types))]
            statements.append(_Statement(dict(zip(names, types, strict=True)), own))
        arguments = {f"%{value.name}": value.type for value in body.arguments}
        returned = re.findall(r"%[\w#]+", lines[body.ops[-1].location.line - 1])
        return _Sketch(arguments, statements, returned, "".join(text.partition("{-#")[1:]))

    @property
    def types(self):
        return self.arguments | {k: v for one in self.statements for k, v in one.results.items()}

    def pruned(self):
        used, live = set(_NAME.findall(" ".join(self.returned))), []
        for statement in reversed(self.statements):
            if used & set(_NAME.findall(" ".join(statement.results))):
                live.insert(0, statement)
                used |= set(_NAME.findall(statement.text))
        arguments = {name: type for name, type in self.arguments.items() if name in used}
        has_resources = any("dense_resource" in statement.text for statement in live)
        return _Sketch(arguments, live, self.returned, self.resources * has_resources)

    def smaller(self):
        """It returns one tensor, the earliest first; or an op's result becomes an argument."""
        for name, type in self.types.items():
            if type.is_tensor and name not in self.arguments and [name] != self.returned:
                yield self._replace(returned=[name]).pruned()
        for statement in reversed(self.statements):
            if len(statement.results) == 1 and [*statement.results] != self.returned:
                rest = [other for other in self.statements if other is not statement]
                yield self._replace(
                    arguments=self.arguments | statement.results, statements=rest
                ).pruned()

    def __str__(self):
        arguments = ", ".join(f"{name}: {type}" for name, type in self.arguments.items())
        results = ", ".join(str(self.types[name]) for name in self.returned)
        body = "".join(statement.text for statement in self.statements)
        end = f"  return {', '.join(self.returned)} : {results}\n}}\n"
        return f"func.func @main({arguments}) -> ({results}) {{\n{body}{end}{self.resources}"


def shrink(text, first_that_holds):
    """`first_that_holds` takes texts, and gives the position of one with the property, or None."""
    sketch = _Sketch.of(text)
    while True:
        size = len(sketch.statements), len(sketch.returned)
        options = [x for x in sketch.smaller() if (len(x.statements), len(x.returned)) < size]
        if (position := first_that_holds(list(map(str, options)))) is None:
            return str(sketch)
        sketch = options[position]
