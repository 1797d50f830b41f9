"""Compiles scalar ops to machine code with LLVM 22, and calls them on arrays of operands.

Each op becomes a function that takes its operands as 64-bit words, and stores its results as such.
"""

import ctypes
import re
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

import numpy as np
from iree.compiler.tools.binaries import find_tool

from padfold.interpreter.numbers import from_bits, make_complex, unsigned
from padfold.ir import Type
from support.combinations import Combination, settings
from support.mlir import MLIR_22, errors_in_mlir_22

IS_INSTALLED = all(map(shutil.which, [MLIR_22, "mlir-translate-22", "llc-22", "cc"]))

_TO_LLVM = """--convert-complex-to-standard --lower-affine
    --convert-math-to-funcs --convert-math-to-llvm --convert-math-to-libm --convert-arith-to-llvm
    --convert-to-llvm --reconcile-unrealized-casts"""

# MLIR 22's soft floats round to the nearest integer in these, where its manual says toward zero. So
# they run on the processor, in f32, which holds every value of the smaller formats.
_MISLOWERED = ("arith.remf", "arith.fptosi", "arith.fptoui")


def _parts(element):
    type = Type(element)
    return [type.part] * 2 if type.kind == "complex" else [type]


def _wrapper(combination, symbol):
    lines, words = [], []
    if combination.name.endswith(("powi", "_extended")):
        # MLIR fails to lower these on `index`, which is 64 bits wide here.
        sides = ([it.replace("index", "i64") for it in side] for side in combination[1:3])
        combination = Combination(combination.name, *sides, combination.attributes)

    def emit(text):
        lines.append(f"%v{len(lines)} = {text}")
        return f"%v{len(lines) - 1}"

    def cast(name, value, source, target):
        is_needed = str(source) != str(target)
        return emit(f"arith.{name} {value} : {source} to {target}") if is_needed else value

    def relabel(value, source, target):
        name = "index_cast" if "index" in (str(source), str(target)) else "bitcast"
        return cast(name, value, source, target)

    def read(part):
        words.append(f"%w{len(words)}")
        return relabel(cast("trunci", words[-1], "i64", f"i{part.bits}"), f"i{part.bits}", part)

    operands = []
    for element in combination.operands:
        first, *second = map(read, _parts(element))
        operands.append(
            emit(f"complex.create {first}, {second[0]} : {element}") if second else first
        )
    if combination.name in _MISLOWERED and Type(combination.operands[0]).bits < 32:
        narrow, (result,) = combination.operands[0], combination.results
        wide = "f32" if result == narrow else result
        widened = [cast("extf", operand, narrow, "f32") for operand in operands]
        inner = Combination(combination.name, ["f32"] * len(operands), [wide], combination[3])
        lines.append(inner.statement("%wide", widened))
        lines.append(
            f"%r = arith.{'truncf' if wide != result else 'bitcast'} %wide : {wide} to {result}"
        )
    else:
        lines.append(combination.statement("%r", operands))
    stored = []
    for position, element in enumerate(combination.results):
        values, parts = [f"%r#{position}"], _parts(element)
        if len(parts) > 1:
            values = [emit(f"complex.{side} {values[0]} : {element}") for side in ("re", "im")]
        for value, part in zip(values, parts, strict=True):
            bits = relabel(value, part, f"i{part.bits}")
            stored.append(cast("extui", bits, f"i{part.bits}", "i64"))
    lines += [f"llvm.store {word}, %out{n} : i64, !llvm.ptr" for n, word in enumerate(stored)]
    arguments = ["%out0: !llvm.ptr", "%out1: !llvm.ptr", *(f"{word}: i64" for word in words)]
    body = "\n".join(lines)
    return f"func.func private @{symbol}({', '.join(arguments)}) {{\n{body}\nreturn\n}}\n"


def _tool(*command, text=None):
    done = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", check=False)
    if done.returncode:
        raise RuntimeError(done.stderr[:2000])
    return done.stdout


def _opt(text, flags, tool=MLIR_22):
    return _tool(tool, "--mlir-disable-threading", *flags.split(), text=text)


def _natively(text):
    # MLIR 22 leaves arith's own flags on the casts that it lowers, and then cannot read them.
    return re.sub(r" \{fastmath = #arith\.fastmath<.*?>\}", "", _opt(text, _TO_LLVM))


def _with_soft_floats(text):
    """The processor has no arithmetic for the small formats, so this calls LLVM's APFloat."""

    def convert(text, passes):
        flags = "--allow-unregistered-dialect --verify-each=false --mlir-print-op-generic"
        # For f64, MLIR 22 writes casts from i64 to i64, which it then rejects.
        cast = r'"arith.(?:trunci|extui)"(\(\S+\)) .*(: \(i64\) -> i64)'
        return re.sub(cast, r'"arith.bitcast"\1 \2', _opt(text, f"{passes} {flags}"))

    text = convert(text, "--convert-math-to-apfloat --math-extend-to-supported-types")
    for name in _MISLOWERED:
        text = text.replace(name, f"hidden.{name}")
    return _natively(convert(text, "--convert-arith-to-apfloat").replace("hidden.", ""))


def _expanded(text):
    return _with_soft_floats(_opt(text, "--arith-expand=include-f8e8m0"))


def _through_iree(text):
    text = _opt(text, "--iree-convert-to-llvm", find_tool("iree-opt"))
    # MLIR 22 has no ops for two of LLVM's intrinsics, and spells fastmath flags in another way.
    text = re.sub(r"llvm\.intr\.(m..imumnum)", r'llvm.call_intrinsic "llvm.\1"', text)
    return re.sub(r" fastmath<.*?>", "", text)


def _lowering(combination, is_in_mlir_22):
    """The function that lowers the op to MLIR's LLVM dialect, if there is one."""
    types = [Type(element) for element in combination.operands + combination.results]
    small = {str(it) for it in types if it.kind == "float"} - {"f16", "f32", "f64"}
    if combination.name == "math.clampf":
        # MLIR 22 expands it with its bounds exchanged, and IREE has no lowering of its own.
        return None
    if combination.name.endswith("powi") and "i1" in combination.operands:
        # MLIR's loop halves the exponent by a shift, which is poison on one bit, and never ends.
        return None
    if not is_in_mlir_22:
        # IREE has no soft floats, and no lowering for this one op.
        is_lowered = small <= {"bf16"} and combination.name != "arith.flush_denormals"
        return _through_iree if is_lowered else None
    if combination.name.startswith("arith.scaling"):
        return _expanded if combination.operands[1] in ("f8E8M0FNU", "f32") else None
    is_soft = small or combination.name in ("math.isinf", "math.isnormal")
    return _with_soft_floats if is_soft else _natively


def _library(lowered, path):
    """Compiles the functions that are wholly in the LLVM dialect, and leaves out the others."""
    functions = re.findall(
        r"^  llvm\.func .*\{\n(?:.*\n)*?  \}\n|^  llvm\.func .*\n", lowered, re.M
    )
    kept = [it for it in functions if not re.search(r'= "?(arith|math|complex|builtin)\.', it)]
    return shared_library(_tool("mlir-translate-22", "--mlir-to-llvmir", text="".join(kept)), path)


def shared_library(code, path):
    """Compiles LLVM IR without optimising it, links it with MLIR's runtime, and loads it."""
    folder = Path(shutil.which(MLIR_22)).resolve().parents[1] / "lib"
    names = "apfloat_wrappers", "float16_utils", "c_runner_utils"
    runtime = [next(folder.glob(f"libmlir_{name}.so*")) for name in names]
    objects = path.with_suffix(".o")
    _tool("llc-22", "-O0", "-relocation-model=pic", "-filetype=obj", "-o", objects, text=code)
    _tool("cc", "-shared", objects, *runtime, f"-Wl,-rpath,{folder}", "-lm", "-o", path)
    return ctypes.CDLL(path)


def compile_all(combinations, folder):
    """Per combination that MLIR can lower, a function from operand arrays to result arrays."""
    examples = {it.name: it._replace(attributes=settings(it.name)[0]) for it in combinations}
    errors = errors_in_mlir_22([it.function() for it in examples.values()])
    is_in_mlir_22 = {name: error is None for name, error in zip(examples, errors, strict=True)}
    groups, compiled = defaultdict(list), {}
    for combination in combinations:
        if lowering := _lowering(combination, is_in_mlir_22[combination.name]):
            groups[lowering].append(combination)
    for lowering, members in groups.items():
        text = "".join(_wrapper(member, f"op{n}") for n, member in enumerate(members))
        library = _library(lowering(text), folder / f"{lowering.__name__}.so")
        for n, member in enumerate(members):
            if function := getattr(library, f"op{n}", None):
                compiled[member] = _on_arrays(function, member)
    return compiled


def _on_arrays(function, combination):
    def call(*arrays):
        columns = []
        for array, element in zip(arrays, combination.operands, strict=True):
            sides = [array.real.copy(), array.imag.copy()] if array.dtype.kind == "c" else [array]
            columns += [unsigned(side, _parts(element)[0].bits).tolist() for side in sides]
        stored = np.zeros((2, len(arrays[0])), np.uint64)
        function.argtypes = [ctypes.c_uint64] * (2 + len(columns))
        addresses = [range(row.ctypes.data, row.ctypes.data + row.nbytes, 8) for row in stored]
        for arguments in zip(*addresses, *columns, strict=True):
            function(*arguments)
        words = iter(stored)
        results = ([from_bits(next(words), it) for it in _parts(e)] for e in combination.results)
        return [make_complex(*parts) if len(parts) > 1 else parts[0] for parts in results]

    return call
