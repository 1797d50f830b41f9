"""Runs one compiled model. Each has a process of its own, for its peak memory and its crashes."""

from __future__ import annotations

import re
import signal
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

from padfold.interpreter.numbers import Array

# The model that this process has loaded, ready to be called.
_call: Callable[[], object] | None = None


class Job(NamedTuple):
    binary: str
    entry: str
    arguments: Sequence[Array]
    parameters: Mapping[str, Sequence[str]]
    """Files, by scope."""
    threads: int


def start(job: Job) -> tuple[list[Array], int | None]:
    """Loads the model, and returns its answer with the bytes of memory that took at the peak."""
    global _call
    import iree.runtime as rt

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    before = _memory("VmRSS")
    rt.flags.parse_flags(f"--task_topology_group_count={job.threads}")
    device = rt.get_driver("local-sync" if job.threads == 1 else "local-task")
    config = rt.Config(device=device.create_default_device())
    instance, providers = config.vm_instance, []
    for scope, files in job.parameters.items():
        index = rt.ParameterIndex()
        for file in files:
            index.load(file)
        providers.append(index.create_provider(scope=scope))
    model = rt.VmModule.mmap(instance, job.binary)
    modules = [rt.create_io_parameters_module(instance, *providers), *config.default_vm_modules]
    context = rt.VmContext(instance, modules=[*modules, model])
    function, arguments = model.lookup_function(job.entry), rt.VmVariantList(len(job.arguments))
    for array in job.arguments:
        arguments.push_ref(_buffer(rt, config.device, array))

    def call() -> Any:
        context.invoke(function, arguments, results := rt.VmVariantList(1))
        return results

    _call, results = call, call()
    peak = _memory("VmHWM")
    views = (results.get_as_object(n, rt.HalBufferView) for n in range(len(results)))
    answer = [_array(rt, config.device, view) for view in views]
    return answer, None if peak is None or before is None else peak - before


def fastest(seconds: float) -> float:
    """The least time of the calls that start within so many seconds."""
    assert _call is not None
    times, end = list[float](), time.perf_counter() + seconds
    while (begun := time.perf_counter()) < end or not times:
        _call()
        times.append(time.perf_counter() - begun)
    return min(times)


def _buffer(rt: Any, device: Any, array: Array) -> Any:
    from iree.runtime.array_interop import map_dtype_to_element_type

    if array.dtype == ml_dtypes.bfloat16:
        kind, array = rt.HalElementType.BFLOAT_16, array.view(np.uint16)
    elif (kind := map_dtype_to_element_type(array.dtype)) is None:
        raise TypeError(f"IREE's runtime takes no argument of {array.dtype}")
    place = rt.MemoryType.DEVICE_LOCAL, rt.BufferUsage.DEFAULT, device
    return device.allocator.allocate_buffer_copy(*place, np.require(array, requirements="C"), kind)


def _array(rt: Any, device: Any, view: Any) -> Array:
    if view.element_type == int(rt.HalElementType.BFLOAT_16):
        bits = view.get_buffer().map().asarray(view.shape, np.dtype(np.uint16))
        return np.array(bits.view(ml_dtypes.bfloat16), np.float32)
    return np.array(rt.DeviceArray(device, view).to_host())


def _memory(field: str) -> int | None:
    """Linux alone tells a peak that leaves out the parent process's."""
    status = Path("/proc/self/status")
    found = status.exists() and re.search(rf"{field}:\s*(\d+) kB", status.read_text())
    return int(found[1]) << 10 if found else None
