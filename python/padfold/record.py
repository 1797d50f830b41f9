"""Frozen classes of annotated fields.

`dataclasses` does the same, but importing it and generating each class's methods would take a
quarter of the time that `padfold opt` needs for a small file.
"""

from __future__ import annotations

from padfold.hints import Any, ClassVar, NoReturn, Self, dataclass_transform

REQUIRED: Any = object()
"""The default of a field that has none."""


@dataclass_transform(frozen_default=True)
class Record:
    _defaults: ClassVar[dict[str, Any]] = {}

    def __init_subclass__(cls) -> None:
        fields = (name for name, kind in cls.__annotations__.items() if "ClassVar" not in str(kind))
        cls._defaults = cls._defaults | {name: getattr(cls, name, REQUIRED) for name in fields}

    def __init__(self, *values: Any, **named: Any) -> None:
        given = dict(zip(self._defaults, values, strict=False))
        fields = self._defaults | given | named
        fits = len(given | named) == len(values) + len(named) and len(fields) == len(self._defaults)
        if not fits or any(value is REQUIRED for value in fields.values()):
            raise TypeError(f"{type(self).__name__} takes ({', '.join(self._defaults)})")
        vars(self).update(fields)
        self._validate()

    def _validate(self) -> None:
        """Raises if the fields do not fit together."""

    def _settle(self, **values: Any) -> None:
        """Lets a record that is being made store a field in its normal form, or a derived value."""
        vars(self).update(values)

    def _fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._defaults}

    def _replace(self, **changes: Any) -> Self:
        return type(self)(**self._fields() | changes)

    def __setattr__(self, name: str, value: Any) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other._fields() == self._fields()

    def __hash__(self) -> int:
        return hash((type(self), *self._fields().values()))

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in self._fields().items())
        return f"{type(self).__name__}({fields})"
