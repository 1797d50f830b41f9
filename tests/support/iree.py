"""Runs a module through IREE, the outside compiler that the interpreter is checked against."""

import iree.compiler
import iree.runtime
import numpy as np

FLAGS = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-input-demote-f64-to-f32=false",
    "--mlir-disable-threading",
]


def compile_only(text, cpu):
    return iree.compiler.compile_str(text, extra_args=[*FLAGS, f"--iree-llvmcpu-target-cpu={cpu}"])


def compile_with_iree(text, cpu="generic"):
    """A function that takes an entry's name and its arguments, and returns a list of arrays."""
    module = iree.runtime.load_vm_flatbuffer(compile_only(text, cpu), driver="local-sync")

    def call(entry, *arrays):
        results = module[entry](*arrays)
        results = results if isinstance(results, tuple | list) else [results]
        return [np.array(result.to_host()) for result in results]

    return call
