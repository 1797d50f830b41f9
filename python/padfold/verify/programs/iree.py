"""Takes off what IREE's early stages put around a program, so that they compare with their input.

`abi` passes each tensor as a buffer view, `preprocessing` names the target, and
`global-optimization` adds barriers to fusion. Only the plain forms are undone. Any other, such as
an import that waits for a fence, stays an op that is not modelled.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from padfold._core import Editor
from padfold.errors import Error
from padfold.ir import Attribute, Module, Op, Type, Value
from padfold.ir.control import RETURNS, Function

_VIEW = "!hal.buffer_view"
_DIM, _IMPORT, _EXPORT = "hal.buffer_view.dim", "hal.tensor.import", "hal.tensor.export"
_BARRIERS = ("iree_tensor_ext.compute_barrier.start", "iree_tensor_ext.compute_barrier.end")
# They say where the program runs, and not what it computes.
_PLACEMENT = ("stream.affinity.default", "hal.device.targets")

_VALUE, _TENSOR = r"%[\w$.#-]+", r"tensor<[?\w]+(?:<\w+>)?>"
_NAMED, _SIZED = rf'{_VALUE}(?: "[^"]*")?', rf"({_TENSOR})(?:\{{[^{{}}=]*\}})?"
# What follows the name of each op. The group is the dimension, or the type of the tensor.
_FORMS = {
    _DIM: rf"<{_VALUE} : {_VIEW}>\[(\d+)\] : index",
    _IMPORT: rf" {_NAMED} : {_VIEW} -> {_SIZED}",
    _EXPORT: rf" {_NAMED} : {_SIZED} -> {_VIEW}",
    **dict.fromkeys(_BARRIERS, rf" {_VALUE} : {_SIZED} -> \1"),
}


def _stated(op: Op) -> str | None:
    """The dimension or the type that an op of `_FORMS` states. None for another op or form."""
    if op.name not in _FORMS:
        return None
    found = re.fullmatch(rf"{_VALUE} = {re.escape(op.name)}{_FORMS[op.name]}", str(op).strip())
    return found and found[1]


def _tensor_type(op: Op) -> Type | None:
    """The tensor that an import, an export or a barrier hands on, if each size has an operand."""
    text = None if op.name == _DIM else _stated(op)
    try:
        type = None if text is None else Type(text)
    except Error:
        return None
    return type if type and type.shape.count(None) == len(op.operands) - 1 else None


class _Wrapper(NamedTuple):
    """The types that a function has without its buffer views."""

    inputs: Sequence[Type]
    results: Sequence[Type]


def _declared(function: Function) -> dict[int, Type]:
    """By position, the tensors that the function says it takes."""
    reflection = function.attr("iree.reflection")
    text = reflection.get("iree.abi.declaration") if isinstance(reflection, dict) else None
    found = re.findall(rf"%input(\d+): ({_TENSOR})", text if isinstance(text, str) else "")
    return {int(position): Type(type) for position, type in found}


def _argument_type(view: Value, declared: Type | None) -> Type | None:
    """The tensor that every use takes the view for. One that nothing imports is as `declared`."""
    imported = {_tensor_type(user) for user in view.users if user.name == _IMPORT}
    if len(imported) > 1 or (type := imported.pop() if imported else declared) is None:
        return None
    for user, position in view.uses:
        dim = _stated(user) if user.name == _DIM else None
        is_read = user.name == _IMPORT or (dim is not None and int(dim) < type.rank)
        if not (user.name in RETURNS or (is_read and position == 0)):
            return None
    return type


def _wrapper(function: Function) -> _Wrapper | None:
    signature = function.signature
    if _VIEW not in map(str, (*signature.inputs, *signature.results)):
        return None
    if len(function.regions[0]) != 1 or function.body.ops[-1].name not in RETURNS:
        return None
    types: dict[Value, Type | None] = {}
    declared, arguments, results = (
        _declared(function),
        function.body.arguments,
        function.body.yielded,
    )
    for value in (value for value in (*arguments, *results) if str(value.type) == _VIEW):
        if value.op is None:
            types[value] = _argument_type(value, declared.get(value.index))
        elif value.op.name == _EXPORT and all(user.name in RETURNS for user in value.users):
            types[value] = _tensor_type(value.op)
        else:
            return None
    plain = {value: type for value, type in types.items() if type is not None}
    if len(plain) < len(types):
        return None
    return _Wrapper(*([plain.get(x, x.type) for x in side] for side in (arguments, results)))


def _dim(editor: Editor, tensor: Value, dim: int) -> Value:
    index = Type("index")
    number = editor.create(
        "arith.constant", (), [index], {"value": Attribute(f"{dim} : index")}, ()
    )
    return editor.create("tensor.dim", [tensor, number.result], [index], None, ()).result


def _bypass(editor: Editor, op: Op, type: Type) -> None:
    """Replace `op` by its tensor. The sizes that it states are asserted, as IREE relies on them."""
    tensor, *sizes = op.operands
    # The parser gives no type to a value that only unknown ops use.
    for value in (tensor, op.result):
        editor.set_type(value, type)
    editor.begin(op)
    dynamic = (dim for dim, extent in enumerate(type.shape) if extent is None)
    for dim, size in zip(dynamic, sizes, strict=True):
        pair, equal = [_dim(editor, tensor, dim), size], Attribute("0 : i64")
        fits = editor.create("arith.cmpi", pair, [Type("i1")], {"predicate": equal}, ()).result
        editor.create("cf.assert", [fits], (), {"msg": f"{op.name} states another size"}, ())
    editor.commit([op.result], [tensor], [op])


def _unwrap(editor: Editor, function: Function, wrapper: _Wrapper) -> None:
    arguments = zip(function.body.arguments, wrapper.inputs, strict=True)
    views = {view: type for view, type in arguments if view.type != type}
    for view, type in views.items():
        editor.set_type(view, type)
        for op in (user for user in view.users if user.name == _DIM):
            dim = int(_stated(op) or 0)
            editor.begin(op)
            editor.commit([op.result], [_dim(editor, view, dim)], [op])
    for view, type in views.items():
        for op in (user for user in view.users if user.name == _IMPORT):
            _bypass(editor, op, type)
    for position, type in enumerate(wrapper.results):
        if (value := function.body.yielded[position]).type != type and value.op:
            _bypass(editor, value.op, type)
    inputs, results = (", ".join(map(str, side)) for side in wrapper)
    editor.set_attribute(function, "function_type", Type(f"({inputs}) -> ({results})"))
    editor.set_attribute(function, "iree.abi.stub", None)
    if (reflection := function.attr("iree.reflection")) and [*reflection] == [
        "iree.abi.declaration"
    ]:
        editor.set_attribute(function, "iree.reflection", None)


def without_wrapping(module: Module) -> Module:
    """`module`, or a clone that takes and gives tensors, and has no target and no barriers."""
    if not (
        any(map(module.walk, _BARRIERS))
        or module.op.attributes.keys() & _PLACEMENT
        or _stubs(module)
    ):
        return module
    clone = module.clone()
    editor, uses = Editor(clone), clone._symbol_uses()
    for op in (clone.op, *clone.walk("util.global")):
        for name in op.attributes.keys() & _PLACEMENT:
            editor.set_attribute(op, name, None)
    for function in _stubs(clone):
        # A caller would go on passing buffer views.
        if function.symbol not in uses and (wrapper := _wrapper(function)):
            _unwrap(editor, function, wrapper)
    for op in (op for name in _BARRIERS for op in clone.walk(name)):
        if (type := _tensor_type(op)) and str(op.operands[0].type) in (str(type), "<unknown>"):
            _bypass(editor, op, type)
    return clone


def _stubs(module: Module) -> list[Function]:
    functions = (op for name in Function.names for op in module.walk(name))
    return [op for op in functions if isinstance(op, Function) and op.attr("iree.abi.stub")]
