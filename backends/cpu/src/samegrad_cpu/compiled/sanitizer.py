"""Let AddressSanitizer, if the process runs under it, see an access that strays from one temporary into the next."""

import ctypes
import os

import numpy as np
from numpy.typing import NDArray

_poison = getattr(ctypes.CDLL(None), "__asan_poison_memory_region", None) if os.name == "posix" else None

GAP = 0 if _poison is None else 1024
"""The bytes to leave after each temporary. NumPy would hand out a smaller block again, with its poison."""


def forbid(memory: NDArray[np.uint8]) -> None:
    """Make any access to it an error, until it is freed."""
    if _poison is not None:
        _poison(ctypes.c_void_p(memory.ctypes.data), ctypes.c_size_t(memory.size))
