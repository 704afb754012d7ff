"""NumPy's `.npz` and `.npy`, which MXNet 2 writes under the name `.params`. A sparse array is a folder in the zip."""

import contextlib
import math
import tokenize
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO, BinaryIO

import numpy as np
from numpy.lib import format as npy

from ..._io.header import BadFileError
from ...contract import dtypes
from .stored import MOST_AXES, Stored, Values, check_count, checked_shape, compressed_rows, row_sparse

_LONGEST_HEADER = 10_000
_FAULTS = (zipfile.BadZipFile, zlib.error, tokenize.TokenError, EOFError, OSError, OverflowError, RuntimeError)

Opener = Callable[[], contextlib.AbstractContextManager[IO[bytes]]]


def contents(file: BinaryIO, length: int) -> tuple[list[Stored], list[str]]:
    with _blaming("it is a truncated or corrupt zip archive"):
        archive = zipfile.ZipFile(file)
    entries = [entry for entry in archive.infolist() if not entry.filename.endswith("/")]
    check_count(len(entries))
    if sum(entry.compress_size for entry in entries) > length:
        raise BadFileError(f"it is truncated or corrupt: its members claim more than its {length:,} bytes")
    members = {entry.filename.removesuffix(".npy"): _member(archive, entry) for entry in entries}
    for folder in [name.removesuffix("format") for name, each in members.items() if each.dtype.kind == "S"]:
        members[folder.removesuffix("/")] = _sparse(folder, members)
    return list(members.values()), list(members)


def plain_array(file: BinaryIO, length: int) -> Stored:
    def rewound() -> contextlib.AbstractContextManager[IO[bytes]]:
        file.seek(0)
        return contextlib.nullcontext(file)

    return _array("its array", rewound, length, text=False)


def _member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Stored:
    what = f"its member {entry.filename[:80]!r}"
    if not entry.filename.endswith(".npy"):
        raise BadFileError(f"it is a zip archive, but {what} is not a .npy array")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # the others unpack without a bound
        raise BadFileError(f"{what} is compressed by method {entry.compress_type}, and only deflate is read")
    return _array(what, lambda: archive.open(entry), entry.file_size, entry.filename.split("/")[-1] == "format.npy")


def _array(what: str, opened: Opener, length: int, text: bool) -> Stored:
    with _blaming(f"{what} has a truncated or corrupt header"), opened() as file:
        old = npy.read_magic(file) == (1, 0)
        if int.from_bytes(file.read(2 if old else 4), "little") > _LONGEST_HEADER:
            raise ValueError(f"it is longer than {_LONGEST_HEADER:,} bytes")
        file.seek(npy.MAGIC_LEN)
        shape, by_columns, stored = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)
        start = file.tell()
    if stored.hasobject:
        raise BadFileError(f"{what} is a pickle, which is never opened because it can run code")
    dtype, shape = stored.newbyteorder("="), checked_shape([int(each) for each in shape])
    if dtype not in dtypes.BASIC_DTYPES and not (text and dtype.kind == "S" and 0 < dtype.itemsize < 64 and not shape):
        raise BadFileError(f"{what} has the dtype {dtype}, which no array of MXNet can have")
    size = math.prod(shape) * dtype.itemsize
    if size > length - start:
        raise BadFileError(f"it is truncated or corrupt: {what} needs {size:,} bytes, and has {length - start:,}")

    def read() -> Values:
        with _blaming(f"{what} is truncated or corrupt"), opened() as file:
            file.seek(start)
            values = np.frombuffer(file.read(size), np.uint8 if dtype.kind == "b" else stored)
            return values.astype(dtype, copy=False).reshape(shape, order="F" if by_columns else "C")

    return Stored(shape, dtype, read)


def _sparse(folder: str, members: dict[str, Stored]) -> Stored:
    def take(name: str) -> Stored:
        if folder + name not in members:
            raise BadFileError(f"its sparse array {folder[:80]!r} lacks {name}.npy")
        return members.pop(folder + name)

    form, lengths = take("format").read().item(), take("shape")
    if len(lengths.shape) != 1 or lengths.shape[0] > MOST_AXES or lengths.dtype.kind not in "iu":
        raise BadFileError(f"the shape of its sparse array {folder[:80]!r} is not a short list of integers")
    shape = checked_shape(lengths.read().tolist())
    if form == b"csr":
        return compressed_rows(shape, take("indptr"), take("indices"), take("data"))
    if form == b"row_sparse":
        return row_sparse(shape, take("indices"), take("data"))
    raise BadFileError(f"its sparse array {folder[:80]!r} has the unknown format {form!r}")


@contextlib.contextmanager
def _blaming(cause: str) -> Iterator[None]:
    """Neither zipfile nor NumPy's reader of headers has one type for what is wrong with a file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (*_FAULTS, ValueError, TypeError, SyntaxError, LookupError) as error:
        raise BadFileError(f"{cause} ({str(error)[:200]})") from None
