"""Random scalar code, for bodies. None of it traps, or gives poison."""

from padfold.ir import Type
from support.writer import is_float

FLOAT_BINARY = ["addf", "mulf", "subf", "maximumf", "minimumf", "divf", "maxnumf"]
INTEGER_BINARY = ["addi", "muli", "subi", "maxsi", "minsi", "maxui", "andi", "ori", "xori"]
FLOAT_UNARY = ["arith.negf", "math.absf", "math.exp", "math.sqrt", "math.tanh", "math.floor"]
FLOAT_COMBINERS = ["addf", "addf", "maximumf", "mulf", "minimumf", "maxnumf", "subf"]
INTEGER_COMBINERS = ["addi", "addi", "maxsi", "muli", "minsi", "minui", "andi", "xori", "subi"]


def binary(w, element):
    return "arith." + w.pick(FLOAT_BINARY if is_float(element) else INTEGER_BINARY)


def combiner(w, element):
    return "arith." + w.pick(FLOAT_COMBINERS if is_float(element) else INTEGER_COMBINERS)


def comparison(w, element):
    if is_float(element):
        return "arith.cmpf " + w.pick(["olt", "ugt", "oeq", "une", "oge", "uno"])
    return "arith.cmpi " + w.pick(["slt", "eq", "ugt", "sge"])


def conversion(source, target):
    """The op that converts between two elements, or None if none is defined on every value."""
    if "index" in (source, target):
        return None if is_float(target) else "arith.index_cast"
    before, after = Type(source).bits, Type(target).bits
    if is_float(source) and is_float(target):
        return None if before == after else "arith.extf" if before < after else "arith.truncf"
    if is_float(source):
        return None
    return (
        "arith.sitofp" if is_float(target) else "arith.extsi" if before < after else "arith.trunci"
    )


def convert(w, value, source, target):
    if source == target:
        return value
    if name := conversion(source, target):
        return w.value(f"{name} {value} : {source} to {target}")
    if is_float(target):
        middle = "i64" if source == "index" else "f32"
        return convert(w, convert(w, value, source, middle), middle, target)
    test = w.value(f"{comparison(w, source)}, {value}, {w.scalar_constant(source)} : {source}")
    return convert(w, test, "i1", target)


def expression(w, leaves, element):
    """A value of `element`, computed from most of `leaves`, which are (name, element) pairs."""
    values = [
        convert(w, *leaf, element) for at, leaf in enumerate(leaves) if not (at and w.chance(8))
    ]
    result, *rest = values or [w.scalar_constant(element)]
    for other in rest + [w.scalar_constant(element) for _ in range(w.choose(2))]:
        form = w.choose(8)
        if form == 7:
            test = w.value(f"{comparison(w, element)}, {result}, {other} : {element}")
            result = w.value(f"arith.select {test}, {result}, {other} : {element}")
        elif form == 6 and not is_float(element):
            # Divides by zero only in a lane that a rewrite padded with zeros after the guard.
            one = w.scalar_constant(element, True if element == "i1" else 1)
            divisor = w.value(f"arith.maxui {other}, {one} : {element}")
            result = w.value(f"arith.divui {result}, {divisor} : {element}")
        else:
            result = w.value(f"{binary(w, element)} {result}, {other} : {element}")
    if is_float(element) and w.chance(30):
        result = w.value(f"{w.pick(FLOAT_UNARY)} {result} : {element}")
    return result


def region(w, arguments, terminator, body):
    """The text of a region. `body` takes (name, element) pairs, and returns such pairs."""
    outside, w.lines = w.lines, []
    pairs = [(w.name(), element) for element in arguments]
    names, elements = zip(*body(*pairs), strict=True)
    lines, w.lines = [*w.lines, f"{terminator} {', '.join(names)} : {', '.join(elements)}"], outside
    header = (
        f"^bb0({', '.join(f'{name}: {element}' for name, element in pairs)}):\n" if pairs else ""
    )
    return "{\n" + header + "".join(f"  {line}\n" for line in lines) + "}"
