"""The names of `typing`, for the modules that `padfold opt` loads at every start.

Type checkers see the real ones. At run time annotations are never evaluated, so stand-ins do, and
the command is spared `typing` and `re`: a fifth of the time that it takes on a small file.
"""

TYPE_CHECKING = False

if TYPE_CHECKING:
    from typing import (
        Any,
        ClassVar,
        Literal,
        NamedTuple,
        NoReturn,
        Protocol,
        Self,
        TypeAlias,
        TypeVar,
        cast,
        dataclass_transform,
        overload,
    )
else:
    from collections import namedtuple

    class _Hint:
        def __class_getitem__(cls, arguments):
            return cls

    Any = ClassVar = Literal = NoReturn = Protocol = Self = TypeAlias = _Hint

    def TypeVar(name, *choices, **bounds):
        return _Hint

    def cast(kind, value):
        return value

    def overload(function):
        return function

    def dataclass_transform(**options):
        return lambda cls: cls

    class _NamedTupleType(type):
        def __new__(cls, name, bases, body):
            fields = body["__annotations__"]
            defaults = [body.pop(field) for field in fields if field in body]
            made = namedtuple(name, fields, defaults=defaults)
            for key, value in body.items():
                setattr(made, key, value)
            return made

    NamedTuple = type.__new__(_NamedTupleType, "NamedTuple", (), {})

__all__ = [
    "TYPE_CHECKING",
    "Any",
    "ClassVar",
    "Literal",
    "NamedTuple",
    "NoReturn",
    "Protocol",
    "Self",
    "TypeAlias",
    "TypeVar",
    "cast",
    "dataclass_transform",
    "overload",
]
