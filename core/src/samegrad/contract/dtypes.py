"""The dtypes of samegrad, which are NumPy's dtype objects in native byte order."""

from typing import Any, TypeAlias

import numpy as np

__all__ = [
    "BASIC_DTYPES",
    "COMPLEX_DTYPES",
    "REQUIRED_DTYPES",
    "DType",
    "bool_",
    "complex64",
    "complex128",
    "float16",
    "float32",
    "float64",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
]

DType: TypeAlias = np.dtype[Any]

bool_: DType = np.dtype("bool")
int8: DType = np.dtype("int8")
int16: DType = np.dtype("int16")
int32: DType = np.dtype("int32")
int64: DType = np.dtype("int64")
uint8: DType = np.dtype("uint8")
uint16: DType = np.dtype("uint16")
uint32: DType = np.dtype("uint32")
uint64: DType = np.dtype("uint64")
float16: DType = np.dtype("float16")
float32: DType = np.dtype("float32")
float64: DType = np.dtype("float64")
complex64: DType = np.dtype("complex64")
complex128: DType = np.dtype("complex128")

BASIC_DTYPES = (bool_, int8, int16, int32, int64, uint8, uint16, uint32, uint64, float16, float32, float64)
"""What a device holds unless it declares otherwise. No later dtype joins them: a device must declare that."""

COMPLEX_DTYPES = (complex64, complex128)
"""A device holds these only if it declares them. `optional.complex_function` says what it then takes on."""

REQUIRED_DTYPES = frozenset({bool_, int32, float32})
"""What every device must hold."""
