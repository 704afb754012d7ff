"""The format of `.params` up to MXNet 1.9, in each of its four versions. All of it is little-endian."""

import math
import struct
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np

from samegrad import Tensor

from ..._io.encodings import ENCODINGS
from ..._io.header import BadFileError
from ...contract import DType, Shape
from .._errors import MXNetTypeError
from .stored import MOST_AXES, Stored, Values, check_count, checked_shape, compressed_rows, row_sparse

MAGIC = struct.pack("<Q", 0x112)

_V1, _V2, _V3 = 0xF993FAC8, 0xF993FAC9, 0xF993FACA
_DENSE, _ROW_SPARSE, _CSR = 0, 1, 2  # each is also its number of index arrays
_CPU = 1
_BY_FLAG = [
    ENCODINGS[name]
    for name in ("F32", "F64", "F16", "U8", "I32", "I8", "I64", "BOOL", "I16", "U16", "U32", "U64", "BF16")
]
FLAGS = {encoding.dtype: flag for flag, encoding in enumerate(_BY_FLAG[:8])}  # MXNet 1.9 knows no later ones
_SHAPELESS = Stored((0,), np.dtype(np.float32), lambda: np.zeros(0, np.float32))


class Reader:
    """Walks over a file, and passes over the values."""

    def __init__(self, file: BinaryIO, length: int) -> None:
        self._file = file
        self._length = length
        self._place = "the header"

    def contents(self) -> tuple[list[Stored], list[str]]:
        count = self._numbers("3Q")[2]
        self._need(4 * count, f"its {count:,} arrays need at least")
        check_count(count)
        arrays = []
        for at in range(count):
            self._place = f"array {at + 1} of {count}"
            arrays.append(self.array())
        self._place = "the list of names"
        (named,) = self._numbers("Q")
        if named not in (0, count):
            raise BadFileError(f"it has {count:,} arrays but {named:,} names")
        return arrays, [self._name() for _ in range(named)]

    def array(self) -> Stored:
        (version,) = self._numbers("I")
        (storage,) = self._numbers("i") if version in (_V2, _V3) else (_DENSE,)
        if storage not in (_DENSE, _ROW_SPARSE, _CSR):
            raise BadFileError(f"{self._place} has the unknown storage type {storage}")
        kept = self._shape() if storage else None
        axes = self._numbers("i")[0] if version in (_V1, _V2, _V3) else version
        if axes == (-1 if version == _V3 else 0):  # an array that was never given a shape
            return _SHAPELESS
        shape = self._lengths(axes, "q" if version in (_V1, _V2, _V3) else "I")
        flag = self._numbers("3i")[2]  # after the context
        if kept is None:
            return self._values(flag, shape)
        forms = [(self._numbers("i")[0], self._shape()) for _ in range(storage)]
        values = self._values(flag, kept)
        indices = [self._values(*form) for form in forms]
        if storage == _ROW_SPARSE:
            return row_sparse(shape, indices[0], values)
        return compressed_rows(shape, indices[0], indices[1], values)

    def _shape(self) -> Shape:
        return self._lengths(self._numbers("i")[0], "q")

    def _lengths(self, axes: int, code: str) -> Shape:
        if not 0 <= axes <= MOST_AXES:
            raise BadFileError(f"it is corrupt: {self._place} claims {axes:,} axes, and the limit is {MOST_AXES}")
        return checked_shape(self._numbers(f"{axes}{code}"))

    def _values(self, flag: int, shape: Shape) -> Stored:
        if not 0 <= flag < len(_BY_FLAG):
            raise BadFileError(f"{self._place} has the unknown dtype flag {flag}")
        encoding, start = _BY_FLAG[flag], self._file.tell()
        size = math.prod(shape) * encoding.stored.itemsize
        self._need(size, f"{self._place}, of shape {shape}, needs")
        self._file.seek(start + size)

        def read() -> Values:
            self._file.seek(start)
            raw = self._file.read(size)
            if len(raw) < size:
                raise BadFileError("it was truncated while it was being read")
            values = encoding.decode(np.frombuffer(raw, encoding.stored))
            return values.astype(encoding.dtype, copy=False).reshape(shape)

        return Stored(shape, encoding.dtype, read)

    def _name(self) -> str:
        raw = self._bytes(self._numbers("Q")[0])
        try:
            return raw.decode()
        except UnicodeDecodeError:
            raise BadFileError(f"it has the name {raw[:40]!r}, which is not UTF-8") from None

    def _numbers(self, layout: str) -> tuple[int, ...]:
        return struct.unpack(f"<{layout}", self._bytes(struct.calcsize(f"<{layout}")))

    def _bytes(self, count: int) -> bytes:
        self._need(count, f"{self._place} needs")
        return self._file.read(count)

    def _need(self, count: int, who: str) -> None:
        left = self._length - self._file.tell()
        if count > left:
            raise BadFileError(f"it is truncated or corrupt: {who} {count:,} bytes, and only {left:,} are left")


def flag_of(dtype: DType) -> int:
    if dtype not in FLAGS:
        raise MXNetTypeError(f"MXNet's files cannot hold {dtype}; cast to one of {', '.join(map(str, FLAGS))}")
    return FLAGS[dtype]


def write(file: BinaryIO, arrays: Sequence[Tensor], names: Sequence[str], numpy_shapes: bool) -> None:
    """MXNet reads the last version only under NumPy's shapes, and only the last can hold an array without axes."""
    version = _V3 if numpy_shapes or not all(x.ndim for x in arrays) else _V2
    file.write(MAGIC + struct.pack("<2Q", 0, len(arrays)))
    for x in arrays:
        file.write(struct.pack(f"<I2i{x.ndim}q3i", version, _DENSE, x.ndim, *x.shape, _CPU, 0, flag_of(x.dtype)))
        file.write(x.numpy().astype(x.dtype.newbyteorder("<"), copy=False).reshape(-1).data)
    file.write(struct.pack("<Q", len(names)))
    for name in map(str.encode, names):
        file.write(struct.pack("<Q", len(name)) + name)
