"""The random stream: Threefry-2x32 with 20 rounds (Salmon et al., 2011), from int32 kernels that every device has.

Each draw has a key of its own, which the host derives from the seed and the number of draws so far.
"""

import hashlib
import struct
import threading

import numpy as np

from .._devices.device import Device
from ..contract import dtypes
from . import dispatch, operations
from .array import Array, Spec, spec_of
from .interception import effect, feed, peek_state
from .operations import elementwise as apply

_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_PARITY = 0x1BD11BDA


class _Stream:
    position = (0, 0)  # the seed, and the number of draws since it was set


_lock = threading.Lock()
_stream = _Stream()


def position() -> tuple[int, int] | None:
    """The seed and the number of draws so far. None in a trace, where each run finds them different."""
    settled, found = peek_state(_stream, "position")
    return found if settled else None


def move_to(seed: int, draws: int) -> None:
    def action() -> None:
        with _lock:
            _stream.position = seed, draws

    effect(action)


def words(count: int, device: Device) -> Array:
    """A 1-d array of random int32."""
    return operations.subscript(operations.concatenate(_blocks((count + 1) // 2, device)), slice(count))


def unit_floats(count: int, like: Spec) -> Array:
    """A 1-d array of values from 0 up to 1 with as many random bits as `like` holds, in float32 or float64."""
    if like.dtype == dtypes.float64:
        high, low = (
            operations.cast(_top(word, bits), like.dtype)
            for word, bits in zip(_blocks(count, like.device), (26, 27), strict=True)
        )
        return apply("multiply", apply("add", apply("multiply", high, 2.0**27), low), 2.0**-53)
    bits = 11 if like.dtype == dtypes.float16 else 24
    return apply("multiply", operations.cast(_top(words(count, like.device), bits), dtypes.float32), 2.0**-bits)


def encrypt(key: Array, x: Array, y: Array) -> tuple[Array, Array]:
    """The two output words for each pair of counter words, under a key of two words."""
    first, second = operations.subscript(key, 0), operations.subscript(key, 1)
    keys = [first, second, apply("bitwise_xor", apply("bitwise_xor", first, second), _PARITY)]
    keys = [operations.broadcast_to(word, x.spec.shape) for word in keys]
    x, y = apply("add", x, keys[0]), apply("add", y, keys[1])
    for group in range(1, 6):
        for distance in _ROTATIONS[(group - 1) % 2]:
            x = apply("add", x, y)
            y = apply("bitwise_xor", apply("bitwise_or", apply("shift_left", y, distance), _top(y, distance)), x)
        x, y = apply("add", x, keys[group % 3]), apply("add", apply("add", y, keys[(group + 1) % 3]), group)
    return x, y


def _next_key(spec: Spec) -> Array:
    with _lock:
        seed, draws = _stream.position
        _stream.position = seed, (draws + 1) % 2**64
    message = struct.pack("<QQ", seed, draws)
    return dispatch.from_host(
        np.array(struct.unpack("<ii", hashlib.blake2b(message, digest_size=8).digest()), np.int32), spec
    )


def _blocks(count: int, device: Device) -> tuple[Array, Array]:
    """One draw."""
    key_spec = spec_of(device, dtypes.int32, (2,))
    key = feed(lambda: _next_key(key_spec), key_spec)
    counters = operations.arange(count, device)
    low = operations.as_dtype(counters, dtypes.int32)
    high = (
        operations.cast(apply("shift_right", counters, 32), dtypes.int32)
        if count >> 32
        else operations.literal(0, low.spec)
    )
    return encrypt(key, low, high)


def _top(word: Array, bits: int) -> Array:
    """The highest bits as a number that is not negative."""
    return apply("bitwise_and", apply("shift_right", word, 32 - bits), (1 << bits) - 1)
