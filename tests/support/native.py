"""Compiles whole programs on tensors to machine code with LLVM 22, and runs their `@main`."""

import ctypes
import faulthandler
import itertools
import os
import re
import signal
import subprocess
import tempfile
from functools import partial, reduce
from math import prod
from multiprocessing import Pipe
from pathlib import Path

import numpy as np

import padfold
from padfold.interpreter.numbers import from_bits
from padfold.ir.dtypes import dtype_of
from support.llvm import shared_library
from support.mlir import MLIR_22, on_each

# Packs have no lowering to loops, so a script turns them into pads, reshapes and transposes.
_WITHOUT_PACKS = [
    f"--transform-preload-library=transform-library-paths={Path(__file__).with_name('packs.mlir')}",
    "--transform-interpreter",
]
_BUFFERS = (
    "--one-shot-bufferize=bufferize-function-boundaries copy-before-write "
    "allow-return-allocs-from-loops function-boundary-type-conversion=identity-layout-map"
)
_TO_LLVM = """--convert-bufferization-to-memref --convert-linalg-to-loops --memref-expand
    --expand-strided-metadata --lower-affine --convert-scf-to-cf --convert-math-to-funcs
    --llvm-request-c-wrappers --convert-math-to-llvm --convert-math-to-libm --convert-arith-to-llvm
    --convert-to-llvm --reconcile-unrealized-casts"""
_M_PERTURB, _FILLING = -6, 0x55
_SECONDS = 5


def _reading_inits(text):
    """Bufferization drops an init that the body ignores, even if only part of it is written."""

    def with_uses(header):
        inits = re.findall(r"%(out\w*): (\w+)", header[0])
        cast = "%read_{0} = builtin.unrealized_conversion_cast %{0} : {1} to {1}\n"
        return header[0] + "".join(cast.format(*init) for init in inits)

    return re.sub(r"\^bb0\(.*\):\n", with_uses, text)


def _size_rules(op, line):
    """What must hold between a dimension of an operand and a product of sizes."""
    if op.name == "tensor.expand_shape":
        sizes = re.search(r"output_shape \[(.*?)\]", line)[1].split(", ")
        for dim, group in enumerate(op.attr("reassociation")):
            yield "eq", (0, dim), [sizes[at] for at in group]
    elif op.name == "linalg.pack" and "%" not in (
        tiles := line.split("inner_tiles = [")[1].split("]")[0]
    ):
        order = list(op.attr("outer_dims_perm") or range(op.operands[0].type.rank))
        for dim, tile in zip(op.attr("inner_dims_pos"), tiles.split(", "), strict=True):
            yield "ule", (0, dim), [(1, order.index(dim)), tile]
    elif op.name == "linalg.generic":
        first = {}
        for operand, map in enumerate(op.maps):
            for dim, loop in enumerate(map.positions):
                if loop is not None:
                    yield "eq", (operand, dim), [first.setdefault(loop, (operand, dim))]


def _checking_sizes(text):
    """MLIR's own checks leave out that the sizes of a reshape, a pack or a loop agree."""
    lines, numbers = text.splitlines(), itertools.count()
    for op in padfold.parse(text).walk():
        line, checks = lines[op.location.line - 1], []
        operands = re.findall(
            r"%[\w#-]+", re.sub(r"padding_value\(.*?\)", "", line).partition(" = ")[2]
        )

        def value(text, checks=checks):
            checks.append(f"%check{next(numbers)} = {text}")
            return checks[-1].split()[0]

        def size(it, op=op, operands=operands):
            if isinstance(it, str):
                return value(f"arith.constant {it} : index") if it.isdigit() else it
            return value(
                f"tensor.dim {operands[it[0]]}, {size(str(it[1]))} : {op.operands[it[0]].type}"
            )

        for predicate, extent, factors in _size_rules(op, line):
            product = reduce(lambda a, b: value(f"arith.muli {a}, {b} : index"), map(size, factors))
            agrees = value(f"arith.cmpi {predicate}, {size(extent)}, {product} : index")
            checks.append(f'cf.assert {agrees}, "sizes agree"')
        lines[op.location.line - 1] = "\n".join([*checks, lines[op.location.line - 1]])
    return "\n".join(lines)


def _through(command, texts):
    return {
        n: text for n, text in zip(texts, on_each(command, [*texts.values()]), strict=True) if text
    }


def compile_programs(texts, checks_bounds=False):
    """Per text, a function from inputs to results. None if MLIR cannot lower it.

    The function returns None if the program crashes or fails an assert.
    """
    named = {n: x.replace("@main", f"@main{n}") for n, x in enumerate(texts)}
    if checks_bounds:
        named = {n: _checking_sizes(text) for n, text in named.items()}
    checks = ["--generate-runtime-verification"] * checks_bounds
    plain = _through([MLIR_22, "--convert-elementwise-to-linalg", *checks, *_WITHOUT_PACKS], named)
    lowering = [MLIR_22, _BUFFERS, *_TO_LLVM.split()]
    lowered = _through(lowering, {n: _reading_inits(text) for n, text in plain.items()})
    code = _through(["mlir-translate-22", "--mlir-to-llvmir"], lowered)
    library = _linked(code.values()) if code else None
    return [
        partial(_isolated, library[f"_mlir_ciface_main{n}"], text) if n in code else None
        for n, text in enumerate(texts)
    ]


def _linked(modules):
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{n}.ll") for n in range(len(modules))]
        for file, module in zip(files, modules, strict=True):
            file.write_text(module, encoding="utf-8")
        code = subprocess.check_output(["llvm-link-22", "-S", *files], encoding="utf-8")
        return shared_library(code, Path(folder, "programs.so"))


def _isolated(function, text, inputs):
    """Runs it in a process of its own, in which each byte of new memory is `_FILLING`."""
    signature = padfold.parse(text).op.body.ops[0].lookup("main").signature
    reader, writer = Pipe(duplex=False)
    if not (child := os.fork()):
        try:
            faulthandler.disable()
            signal.alarm(_SECONDS)
            for stream in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
            ctypes.CDLL(None).mallopt(_M_PERTURB, 0xFF ^ _FILLING)
            writer.send(_call(function, signature, list(map(_stored, inputs, signature.inputs))))
        finally:
            os._exit(0)
    writer.close()
    try:
        return reader.recv()
    except EOFError:
        return None
    finally:
        reader.close()
        os.waitpid(child, 0)


def _stored(array, type):
    """LLVM expects zeros in the spare bits of a narrow integer."""
    array = np.array(array, order="C")
    if 1 < type.element.bits < 8:
        array &= 2**type.element.bits - 1
    return array


def _call(function, signature, arrays):
    """A memref is two pointers, an offset, its sizes and its strides."""
    words = (ctypes.c_int64 * sum(3 + 2 * type.rank for type in signature.results))()
    function(words, *map(_argument, arrays, signature.inputs))
    results, words = [], list(words)
    for type in signature.results:
        (_, address, offset), rank = words[:3], type.rank
        shape, steps = words[3 : 3 + rank], words[3 + rank : 3 + 2 * rank]
        size, words = dtype_of(type).itemsize, words[3 + 2 * rank :]
        span = 1 + sum((n - 1) * step for n, step in zip(shape, steps, strict=True))
        raw = ctypes.string_at(address + offset * size, span * size if all(shape) else 0)
        strides = [step * size for step in steps] if all(shape) else None
        results.append(from_bits(np.ndarray(shape, f"u{size}", raw, strides=strides), type))
    return results


def _argument(array, type):
    if type.is_tensor:
        strides = [prod(array.shape[dim + 1 :]) for dim in range(array.ndim)]
        fields = [array.ctypes.data, array.ctypes.data, 0, *array.shape, *strides]
        return (ctypes.c_int64 * len(fields))(*fields)
    if type.kind == "float":
        # A narrower float is read from the low bytes of the same register.
        return ctypes.c_double.from_buffer_copy(array.tobytes().ljust(8, b"\0"))
    return ctypes.c_int64(int(array))
