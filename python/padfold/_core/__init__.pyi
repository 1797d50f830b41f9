"""The IR, which lives in Rust. Handles compare and hash by the entity they name."""

import os
from collections.abc import Callable, Sequence
from typing import Any, Literal, Self, TypeAlias, final

from typing_extensions import disjoint_base

from padfold._core import compare as compare
from padfold._core import data as data
from padfold._core.data import Data, Document
from padfold.errors import Location
from padfold.ir.affine import AffineMap
from padfold.ir.constant import Constant

__all__ = [
    "VERSION",
    "Attribute",
    "Block",
    "Editor",
    "Module",
    "Op",
    "Type",
    "Value",
    "compare",
    "data",
    "load",
    "load_parts",
    "op_attributes",
    "op_names",
    "op_refusal",
    "parse",
    "print_parts",
    "register_view",
]

_Path: TypeAlias = str | os.PathLike[str]
_Progress: TypeAlias = Callable[[int, int], object]
_Kind: TypeAlias = Literal[
    "int", "index", "float", "complex", "tensor", "memref", "vector", "function", "other"
]
_AttributeLike: TypeAlias = (
    Attribute | Type | AffineMap | Constant | bool | int | str | Sequence[_AttributeLike]
)

VERSION: str

@final
class Type:
    """An MLIR type. It belongs to no module, and `str` gives its text."""

    def __new__(cls, text: str) -> Self: ...
    @staticmethod
    def tensor(
        shape: Sequence[int | None], element: Type, encoding: Attribute | None = None
    ) -> Type: ...
    @property
    def kind(self) -> _Kind:
        """Unranked tensors and memrefs, and scalable vectors, are "other"."""
    @property
    def is_tensor(self) -> bool: ...
    @property
    def is_static(self) -> bool: ...
    @property
    def shape(self) -> tuple[int | None, ...]:
        """None for a dynamic extent. A scalar's shape is empty."""
    @property
    def rank(self) -> int: ...
    @property
    def element(self) -> Type:
        """The element of a shaped type. A scalar is its own element."""
    @property
    def part(self) -> Type:
        """The type of a complex number's real and imaginary parts."""
    @property
    def encoding(self) -> Attribute | None: ...
    @property
    def bits(self) -> int:
        """Bits of one element: 64 for index, 0 if it is not a number."""
    @property
    def width(self) -> int:
        """Bytes that a constant stores per element: 1 for i1 and i4."""
    @property
    def is_unsigned(self) -> bool: ...
    @property
    def inputs(self) -> tuple[Type, ...]: ...
    @property
    def results(self) -> tuple[Type, ...]: ...
    def with_shape(self, shape: Sequence[int | None]) -> Type: ...
    def encode(self, number: complex) -> bytes:
        """One element's bytes. Floats round to nearest; an integer must fit."""
    def decode(self, raw: bytes) -> Any:
        """One element as a bool, an int (signed unless the type is `ui`), a float or a complex."""
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Attribute:
    """An MLIR attribute, exactly. It belongs to no module, and `str` gives its text."""

    def __new__(cls, text: str) -> Self: ...
    @staticmethod
    def integers(values: Sequence[int], bits: int = 64) -> Attribute:
        """`array<i64: ...>`."""
    @staticmethod
    def _constant(type: Type, data: Data, like: Attribute | None) -> Attribute: ...
    @property
    def value(self) -> Any:
        """As a Python value.

        Unit is True. Bools, integers, floats, strings, types and affine maps are themselves, a
        symbol is its name, arrays are tuples, dictionaries are dicts, and dense elements are a
        `Constant`. Anything else, a resource without data too, stays an `Attribute`.
        """
    @property
    def is_resource(self) -> bool: ...
    @property
    def resource_name(self) -> str | None:
        """The key of the resource that it is, or was made from."""
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Value:
    """An op's result or a block's argument."""

    @property
    def type(self) -> Type: ...
    @property
    def op(self) -> Op | None:
        """The op that defines it, or None for an argument."""
    @property
    def block(self) -> Block: ...
    @property
    def index(self) -> int:
        """Its position among the results or the arguments."""
    @property
    def name(self) -> str | None:
        """Its name in the input, without the `%`."""
    @property
    def uses(self) -> list[tuple[Op, int]]:
        """Each user, with the position of the operand."""
    @property
    def users(self) -> list[Op]:
        """One entry per use."""
    @property
    def use_count(self) -> int: ...
    @property
    def constant(self) -> Constant | None:
        """The data of a constant op, or of a load from a constant global, if it is at hand."""
    @property
    def as_int(self) -> int | None:
        """The signed value of a scalar integer or index constant."""
    @property
    def _empty_init(self) -> Value | None:
        """For a result of a generic, its init if that is a `tensor.empty`."""
    def _plain_inputs(self, block: Block) -> tuple[Value, ...] | None:
        """Those of a pure generic in `block`, with identity maps, whose one use is this value's."""
    def dominates(self, op: Op) -> bool:
        """Whether `op` could use this value."""
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Block:
    """A list of ops with arguments, such as the body of a function or a generic."""

    @property
    def arguments(self) -> tuple[Value, ...]: ...
    @property
    def ops(self) -> list[Op]:
        """In order, the terminator too."""
    @property
    def yielded(self) -> tuple[Value, ...]:
        """The operands of the last op."""
    @property
    def parent(self) -> Op | None: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@disjoint_base
class Op:
    """An operation. Operands and attributes are those of MLIR's generic form.

    An op comes as its typed view where it has one, such as `tensor.Pad`. `str` gives its text.

    An op with an attribute, a value or a type that padfold does not model is opaque. It looks like
    an op of an unknown dialect: its name is `opaque(NAME)`, it has no view, and it is not pure.
    """

    def __new__(cls, op: Op) -> Self: ...
    @property
    def name(self) -> str: ...
    @property
    def operands(self) -> tuple[Value, ...]: ...
    @property
    def results(self) -> tuple[Value, ...]: ...
    @property
    def result(self) -> Value:
        """The only result."""
    @property
    def type(self) -> Type:
        """The type of the only result."""
    @property
    def functional_type(self) -> Type:
        """The types of its operands and results, as a function type."""
    @property
    def attributes(self) -> dict[str, Attribute]:
        """Those with their default value, such as `fastmath<none>`, are left out."""
    def attr(self, name: str, default: Any = None) -> Any:
        """An attribute's `Attribute.value`."""
    def segment(self, position: int) -> tuple[Value, ...]:
        """One group of operands, as `operandSegmentSizes` divides them."""
    @property
    def regions(self) -> tuple[tuple[Block, ...], ...]: ...
    @property
    def body(self) -> Block:
        """The first block of the first region."""
    @property
    def successors(self) -> tuple[Block, ...]: ...
    @property
    def block(self) -> Block: ...
    @property
    def parent(self) -> Op | None: ...
    @property
    def module(self) -> Module: ...
    @property
    def location(self) -> Location:
        """Where it stands in the input. A new op has the place of the op it was made from."""
    @property
    def captures(self) -> list[Value]:
        """The values that its regions use and that are defined outside it."""
    @property
    def is_pure(self) -> bool:
        """Whether it may go when unused: no effect, assert or unknown op, in its regions too."""
    @property
    def is_elementwise(self) -> bool:
        """Whether it is an arith, math or complex op that applies to each element."""
    @property
    def is_exact(self) -> bool:
        """Whether it is a scalar op whose every bit MLIR and IEEE 754 fix, `flags` aside."""
    def _fold(self, operands: Sequence[bytes]) -> bytes | str | None:
        """A scalar op's result on stored elements: per operand, one for each position or for all.

        A text says why the op is undefined on them. None leaves the op to the interpreter.
        """
    @property
    def may_trap(self) -> bool:
        """False only if it is defined for all operand values, given extents that agree."""
    @property
    def may_poison(self) -> bool:
        """Whether it can make poison from operands that are not poison."""
    @property
    def flags(self) -> frozenset[str]:
        """`nsw`, `nuw`, `exact` and the fastmath flags that are set, with `fast` spelled out."""
    @property
    def why_opaque(self) -> str | None:
        """A sentence that says what padfold does not model, if the op is opaque."""
    @property
    def is_constant_global(self) -> bool:
        """Whether it is a `util.global` that nothing can store to."""
    @property
    def is_live(self) -> bool:
        """False once it is erased. Every other member then raises `StaleHandleError`."""
    def walk(self, name: str | None = None) -> list[Op]:
        """The ops inside it, each before its own regions."""
    def is_inside(self, other: Op) -> bool: ...
    def lookup(self, symbol: str) -> Op | None:
        """The function or global of that name in the nearest module around this op."""
    @property
    def _written_location(self) -> str:
        """Its `loc(...)` as the input has it, or else nothing."""
    def _aliased_location(self, alias: str) -> str | None: ...
    def _reads(self, position: int) -> bool: ...
    def _is_parallel(self) -> bool: ...
    def _indexing_maps(self) -> tuple[AffineMap, ...]: ...
    def _iterators(self) -> tuple[str, ...]: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Module:
    """A parsed file. `str` gives its text."""

    @property
    def op(self) -> Op:
        """The outermost `builtin.module`."""
    def walk(self, name: str | None = None) -> list[Op]:
        """All ops, or those of one name, each before its own regions."""
    def clone(self) -> Module:
        """A copy that shares the weights."""
    def verify(self) -> None:
        """Raise `VerifyError` if an op breaks one of its rules."""
    def text(self, *, generic: bool = False, debuginfo: bool = False) -> str:
        """The whole file in memory, so use `save` for a large model.

        `generic` writes ops in generic form, and `debuginfo` writes their locations.
        """
    def save(
        self,
        path: _Path,
        *,
        generic: bool = False,
        debuginfo: bool = False,
        progress: _Progress | None = None,
    ) -> None:
        """Stream what `text` gives to `path`, whole or not at all. `-` is standard output.

        `progress` gets the bytes done and their total.
        """
    def _set_aside(self) -> list[Op]:
        """The opaque ops, and the unknown ops whose regions are kept as text."""
    @property
    def _origin(self) -> str | None:
        """The absolute path that it was read from."""

    def _census(self) -> tuple[int, int]:
        """The number of ops, and the bytes of their constants."""
    def _symbol_uses(self) -> dict[str, int]:
        """How often each symbol is named."""

@final
class Editor:
    """The worklist, and one rewrite at a time. Only the driver and the builder use it."""

    def __new__(cls, module: Module) -> Self: ...
    def seed(self, names: Sequence[str] | None, bottom_up: bool, revisit: bool) -> int:
        """Queue the ops of these names. With `revisit`, each commit queues what it touched.

        Returns the number of ops in the module.
        """
    def pop(self) -> Op | None: ...
    def begin(self, root: Op) -> None: ...
    def enter(self, place: Op | Block) -> None:
        """Build before this op, or at the end of this block, until `leave`."""
    def leave(self) -> None: ...
    def block(self, types: Sequence[Type]) -> Block: ...
    def generic_around(
        self, op: Op, inits: Sequence[Value], attributes: dict[str, Attribute]
    ) -> tuple[Value, ...]: ...
    def create(
        self,
        name: str,
        operands: Sequence[Value],
        types: Sequence[Type],
        attributes: dict[str, _AttributeLike] | None,
        blocks: Sequence[Block],
    ) -> Op: ...
    def clone(
        self,
        op: Op,
        operands: Sequence[Value] | None,
        types: Sequence[Type] | None,
        mapping: dict[Value, Value] | None,
    ) -> Op: ...
    def inline(
        self, block: Block, arguments: Sequence[Value], indices: Callable[[int], Value] | None
    ) -> tuple[Value, ...]: ...
    def inline_all(
        self,
        steps: Sequence[tuple[Op, tuple[AffineMap, ...], Callable[[int], Value] | None]],
        elements: dict[tuple[Value, AffineMap], Value],
        inits: Sequence[Value],
    ) -> tuple[Value, ...]: ...
    def created(self) -> list[Op]: ...
    def tensor_ops(self) -> list[Op]:
        """The loop nests and the ops that make a tensor, in program order."""
    def unknown_ops(self) -> list[Op]:
        """The ops that no table row describes."""
    def check(self, old: Sequence[Value], new: Sequence[Value], erased: Sequence[Op]) -> None:
        """Verify the new ops, and that each new value can stand for its old one."""
    def commit(self, old: Sequence[Value], new: Sequence[Value], erased: Sequence[Op]) -> None:
        """Check, replace, then erase `erased` and whatever pure ops that leaves unused."""
    def rollback(self) -> None: ...
    def remove_dead_code(self) -> int: ...
    def merge_equal_ops(self) -> int: ...
    def fold_small_constants(self, largest: int) -> list[tuple[str, int]]:
        """Plain folds with results of at most `largest` bytes, counted by pattern."""
    def convert_static(
        self, attributes: Callable[[Op], dict[str, Attribute]]
    ) -> tuple[int, list[Op]]:
        """Turn the worklist's ops of static sizes into generics. Gives their count, and the rest.

        `attributes` gives those of the generic, and is asked once for each signature.
        """
    def set_attribute(self, op: Op, name: str, value: _AttributeLike | None) -> None: ...
    def set_type(self, value: Value, type: Type) -> None:
        """This and `set_operand` verify nothing: a signature changes in several such steps."""
    def set_operand(self, op: Op, position: int, value: Value) -> None: ...
    def bind_global(self, op: Op, constant: Constant) -> None:
        """Make loads of this global read as `constant`, without changing the text."""

def load(path: _Path) -> Module:
    """Read and verify a file, which is mapped, so no weight is copied. `-` is standard input."""

def parse(text: str | bytes, name: str = "<string>") -> Module:
    """Read and verify MLIR text. Errors give `name` as its file."""

def load_parts(path: _Path) -> list[Module]:
    """Read a file whose parts are divided by `// -----`."""

def print_parts(modules: Sequence[Module], generic: bool, debuginfo: bool) -> Document:
    """The text of the modules, divided by `// -----`."""

def op_names(
    family: Literal[
        "structured", "elementwise", "folded", "integer", "integer cast", "float", "all"
    ],
) -> list[str]:
    """`Op._fold` computes the "folded" ops. The next three families are among them."""

def op_attributes(name: str) -> list[str]:
    """The inherent attributes that the row of this op lists, modelled or not."""

def op_refusal(name: str) -> str | None:
    """Why there is no op of this name, if its dialect is known well enough to tell."""

def register_view(name: str, view: type[Op]) -> None: ...
