"""Views the memory of any DLPack array as a NumPy array.

`numpy.from_dlpack` does the same, but refuses the types that NumPy lacks, such as bfloat16.
"""

from __future__ import annotations

import ctypes
from ctypes import POINTER, Structure, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The devices whose memory the processor reads directly: its own, and CUDA's and ROCm's pinned.
_HOST_DEVICES = (1, 3, 11)
# The type codes of dlpack.h. The names of the first kinds end in their number of bits.
_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_FLOAT8 = ("e3m4", "e4m3", "e4m3b11fnuz", "e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")
_BYTE_KINDS = {6: "bool", **{code: f"float8_{name}" for code, name in enumerate(_FLOAT8, 7)}}


class _Tensor(Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", c_int32 * 2),
        ("rank", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class _Versioned(Structure):
    _fields_ = (
        ("version", c_uint32 * 2),
        ("manager", ctypes.c_void_p * 2),
        ("flags", c_uint64),
        ("tensor", _Tensor),
    )


_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def view(source: Any) -> NDArray[Any]:
    """A read-only array over the memory of `source`. BufferError says why there can be none."""
    # PyTorch refuses to export a tensor that records gradients, and exports one that is lazily
    # negated without its sign. None of these methods copies a plain tensor.
    for settle in ("detach", "resolve_conj", "resolve_neg"):
        source = getattr(source, settle)() if hasattr(source, settle) else source
    try:
        capsule = source.__dlpack__(max_version=(1, 1))
    except TypeError:
        # The protocol asks for this second try, for producers from before version 1.
        capsule = source.__dlpack__()
    tensor = _tensor(capsule)
    if tensor.device[0] not in _HOST_DEVICES:
        raise BufferError("it is not in the CPU's memory")
    kind, shape = _dtype(tensor), tuple(tensor.shape[: tensor.rank])
    if 0 in shape:
        return np.empty(shape, kind)
    steps = tensor.strides[: tensor.rank] if tensor.strides else None
    interface = {
        "version": 3,
        "data": (tensor.data + tensor.byte_offset, True),
        "typestr": f"|V{kind.itemsize}",
        "shape": shape,
        "strides": tuple(step * kind.itemsize for step in steps) if steps else None,
    }
    # The array keeps the capsule alive. Nothing marks it as consumed, so it frees the tensor.
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=capsule)).view(kind)


def _tensor(capsule: object) -> _Tensor:
    name = _capsule_name(capsule)
    address = _capsule_address(capsule, name)
    if name == b"dltensor":
        return _Tensor.from_address(address)
    if name != b"dltensor_versioned" or _Versioned.from_address(address).version[0] != 1:
        raise BufferError("it speaks an unknown version of DLPack")
    tensor: _Tensor = _Versioned.from_address(address).tensor
    return tensor


def _dtype(tensor: _Tensor) -> np.dtype[Any]:
    import ml_dtypes

    code, bits = tensor.code, tensor.bits
    name = f"{_KINDS[code]}{bits}" if code in _KINDS else _BYTE_KINDS.get(code, "")
    scalar = getattr(ml_dtypes, name, None) or getattr(np, name, None)
    if scalar is None or tensor.lanes != 1 or np.dtype(scalar).itemsize * 8 != bits:
        raise BufferError(
            f"NumPy has no type for {tensor.lanes} x {bits} bits of DLPack kind {code}"
        )
    kind: np.dtype[Any] = np.dtype(scalar)
    return kind
