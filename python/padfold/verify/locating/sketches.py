"""A few numbers that stand for the elements of a tensor, whatever its layout and its padding."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from padfold.interpreter.numbers import Array, raw, signed, widen

# The hashes in a sample, and the elements that are hashed at a time, which stay in the cache.
_SAMPLE, _CHUNK = 128, 1 << 16
_TOP = 2**32 - 1
_MINUS_ZERO = 1 << 31


def _folded(bits: Array) -> Array:
    """64 bits as 32. Zero stays zero."""
    return ((bits ^ bits >> 32) * np.uint64(0x9E3779B97F4A7C15) >> 32).astype(np.uint32)


def _bits(x: Array) -> Array:
    """32 bits per element of a vector. A number keeps its bits when its type is widened."""
    if x.dtype.kind == "c":
        return _bits(x.real) * np.uint32(3) + _bits(x.imag)
    if x.dtype.kind in "iub":
        return _folded(raw(signed(x).astype(np.int64)))
    near = widen(x).astype(np.float32, copy=False)
    if (is_nan := near != near).any():
        near = np.where(is_nan, np.float32("nan"), near)
    if x.dtype != np.float64:
        return raw(near)
    return raw(near) + _folded(raw(np.where((x == near) | is_nan, 0.0, x)))


def hashes(x: Array) -> Array:
    """A hash of each element. That of either zero is 0, so padding with zeros does not count."""
    bits = _bits(np.ravel(x))
    mixed = bits * np.uint32(0x9E3779B1)
    mixed ^= mixed >> 15
    mixed *= np.uint32(0x85EBCA6B)
    mixed[bits == _MINUS_ZERO] = 0
    return mixed.reshape(np.shape(x))


@dataclass(frozen=True, eq=False)
class Sketch:
    size: int
    checksum: int
    """Of all hashes, in any order. One changed element changes it."""
    sample: Array
    """The least hashes but 0, in order. Tensors that share values keep the same ones."""
    counts: Array
    """How many elements have each."""
    moments: tuple[float, float]
    """The sum of the elements, and that of their magnitudes."""

    @staticmethod
    def of(x: Array) -> Sketch:
        # An element that is only repeated counts once.
        x = x[(*(slice(None) if step else slice(1) for step in x.strides), ...)]
        counts: Array
        flat, checksum, bound = x.ravel("K"), 0, _TOP
        sample, counts, moments = np.empty(0, np.uint32), np.empty(0), np.zeros(2)
        for start in range(0, flat.size, _CHUNK):
            chunk = flat[start : start + _CHUNK]
            numbers = widen(chunk.real)
            moments += numbers.sum(), np.abs(numbers).sum()
            mixed = hashes(chunk)
            checksum += int(mixed.sum(dtype=np.uint32))
            # 0 wraps around, and so drops out.
            found, times = np.unique(mixed[mixed - np.uint32(1) < bound], return_counts=True)
            both = np.concatenate([sample, found[:_SAMPLE]])
            sample, places = np.unique(both, return_inverse=True)
            counts = np.bincount(places, np.concatenate([counts, times[:_SAMPLE]]))
            sample, counts = sample[:_SAMPLE], counts[:_SAMPLE]
            bound = int(sample[-1]) if len(sample) == _SAMPLE else _TOP
        return Sketch(flat.size, checksum & _TOP, sample, counts, (moments[0], moments[1]))

    @property
    def key(self) -> tuple[int, bytes]:
        """Equal for tensors that hold the same values equally often, zeros aside."""
        return self.checksum, self.sample[:2].tobytes()

    def share_in(self, other: Sketch) -> float:
        """About what share of its values `other` holds too, at least as often."""
        if not len(other.sample):
            return 0.0
        known = self.sample <= (other.sample[-1] if len(other.sample) == _SAMPLE else _TOP)
        places = np.searchsorted(other.sample, self.sample[known]) % len(other.sample)
        is_held = other.sample[places] == self.sample[known]
        is_held &= other.counts[places] >= self.counts[known]
        # A far larger tensor's sample ends too early to tell, and holds a value or two by chance.
        return float(is_held.mean()) if len(is_held) >= max(1, min(4, len(known))) else 0.0

    def is_near(self, other: Sketch, tolerance: float) -> bool:
        """Whether the two may differ by no more than rounding. False if either is not finite."""
        pairs = zip(self.moments, other.moments, strict=True)
        scale = min(self.moments[1], other.moments[1])
        return all(abs(a - b) < tolerance * scale for a, b in pairs)
