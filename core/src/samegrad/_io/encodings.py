"""The dtypes of safetensors, and how the bytes of each become values."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..contract import DType, dtypes


class Encoding(NamedTuple):
    """The bytes are read as `stored`, and `decode` turns them into numbers that `dtype` holds exactly."""

    stored: DType
    dtype: DType
    decode: Callable[[NDArray[Any]], NDArray[Any]] = np.asarray


def _e4m3(bits: NDArray[Any]) -> NDArray[Any]:
    """Four bits of exponent and three of fraction, without infinities. In a float16 they give 1/256 of the value."""
    wide = bits.astype(np.uint16)
    return np.where(wide & 127 == 127, np.nan, ((wide & 128) << 8 | (wide & 127) << 7).view(np.float16) * 256)


NAME_OF = {
    dtypes.bool_: "BOOL",
    **{dtype: f"{dtype.kind.upper()}{8 * dtype.itemsize}" for dtype in dtypes.BASIC_DTYPES if dtype.kind != "b"},
    np.dtype(np.complex64): "C64",
}
"""The encoding in which each dtype is saved."""

ENCODINGS = {name: Encoding(dtype.newbyteorder("<"), dtype) for dtype, name in NAME_OF.items()} | {
    "BOOL": Encoding(dtypes.uint8, dtypes.bool_),  # so that no kernel meets a bool that is neither 0 nor 1
    "BF16": Encoding(np.dtype("<u2"), dtypes.float32, lambda bits: (bits.astype(np.uint32) << 16).view(np.float32)),
    "F8_E5M2": Encoding(dtypes.uint8, dtypes.float32, lambda bits: (bits.astype(np.uint16) << 8).view(np.float16)),
    "F8_E4M3": Encoding(dtypes.uint8, dtypes.float32, _e4m3),
}
