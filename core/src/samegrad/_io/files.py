"""`save` and `load`. Tensors pass through the host in pieces, so neither needs much memory of its own."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from .._arrays import dispatch
from .._arrays.array import Array, Spec, spec_of
from .._arrays.interception import interceptor
from .._arrays.layouts import checked_shape
from .._arrays.transaction import write_lock
from .._arrays.writes import snapshot
from .._autograd.tensor import Tensor, wrap
from .._compiler.origins import untraceable
from .._devices import selection
from .._devices.device import Device
from .._devices.selection import DeviceLike
from ..contract import DType, Layout, Shape
from ..contract.errors import InvalidTypeError, InvalidValueError, OutOfMemoryError
from .encodings import ENCODINGS, NAME_OF, Encoding
from .header import BadFileError, Entry, packed_header, read_header
from .outline import outline_in, put_together, take_apart
from .replacing import replacing

_PIECE = 1 << 19  # elements
_COMPLEX128 = Encoding(np.dtype("<c16"), np.dtype(np.complex128))  # safetensors has none, so it is stored as pairs


def save(path: str | os.PathLike[str], state: Any) -> None:
    """Write tensors and plain values, in nested dicts, lists and tuples, to a safetensors file.

    If it fails or the process is killed, a file that was there stays as it was. Gradients and requests are not saved.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sg.save(f"{folder}/run.safetensors", {"w": sg.ones(2), "epoch": 3})
    ...     sg.load(f"{folder}/run.safetensors")["epoch"]
    3
    """
    file_path = _checked_path(path, "save", "; the order is save(path, state)")
    with write_lock:  # a step that another thread takes meanwhile is wholly in the file, or not at all
        metadata, tensors = take_apart(state)
        forms = {name: _form(name, x.dtype, x.shape) for name, x in tensors.items()}
        arrays = {name: snapshot(x._array) if isinstance(x, Tensor) else x for name, x in tensors.items()}
    # With the widest first, each tensor is aligned for readers that map the file.
    forms = dict(sorted(forms.items(), key=lambda item: -ENCODINGS[item[1][0]].stored.itemsize))
    header = packed_header(forms, metadata)
    with replacing(file_path) as file:
        file.write(header)
        for name in forms:
            for piece in _pieces(arrays.pop(name)):
                file.write(np.ascontiguousarray(piece, piece.dtype.newbyteorder("<")).data)


def load(path: str | os.PathLike[str], device: DeviceLike = None) -> Any:
    """What `save` wrote, with its tensors on `device` or else the default device. No code is run from the file.

    A safetensors file from another writer gives a flat dict, with bfloat16 and 8-bit floats as float32.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sg.save(f"{folder}/w.safetensors", {"w": sg.ones(2)})
    ...     sg.load(f"{folder}/w.safetensors", device="cpu")
    {'w': Tensor([1., 1.], dtype=float32, device='cpu:0')}
    """
    file_path, place = _checked_path(path, "load"), selection.device(device)
    try:
        if file_path.exists() and not file_path.is_file() and not file_path.is_dir():  # a pipe might never open
            raise BadFileError("it is not a regular file")
        with file_path.open("rb") as file:
            return _read(file, place)
    except (BadFileError, InvalidValueError) as cause:
        raise InvalidValueError(f"cannot load {file_path}: {cause}") from None
    except (InvalidTypeError, OutOfMemoryError) as cause:
        raise type(cause)(f"cannot load {file_path}: {cause}") from None


def _checked_path(path: Any, action: str, advice: str = "") -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InvalidTypeError(f"{action} needs the path of a file, not {type(path).__name__}{advice}")
    if interceptor.get() is not None:
        raise untraceable(f"{action}s a file", "do it outside the jit function")
    return Path(path)


def _form(name: str, dtype: DType, shape: Shape) -> tuple[str, Shape]:
    dtype = dtype if dtype.isnative else dtype.newbyteorder("=")
    if dtype == _COMPLEX128.dtype:
        return "F64", (*checked_shape(shape), 2)
    if dtype not in NAME_OF:
        raise InvalidTypeError(f"cannot save {name!r}, a NumPy array of dtype {dtype}, which no tensor can have")
    return NAME_OF[dtype], checked_shape(shape)


def _pieces(x: Array | NDArray[Any]) -> Iterator[NDArray[Any]]:
    if isinstance(x, np.ndarray):
        yield np.asarray(x).ravel()
        return
    dense = dispatch.packed(x)
    for start in range(0, x.spec.size, _PIECE):
        yield dispatch.to_host(_part(dense, start))


def _part(dense: Array, start: int) -> Array:
    return dispatch.view(dense, Layout((min(_PIECE, dense.spec.size - start),), (1,), dense.layout.offset + start))


def _read(file: BinaryIO, device: Device) -> Any:
    entries, metadata = read_header(file)
    origin, outline = file.tell(), outline_in(metadata, list(entries))

    def read(name: str, is_complex: bool) -> Tensor:
        encoding, spec = _planned(name, entries[name], is_complex, device)
        file.seek(origin + entries[name].start)
        out = Array(spec, spec.dense, dispatch.allocate_handle(spec), None)
        for start in range(0, spec.size, _PIECE):
            part = _part(out, start)
            stored = np.empty(part.spec.size, encoding.stored)
            if file.readinto(stored.data) != stored.nbytes:  # type: ignore[attr-defined]
                raise BadFileError("it was truncated while it was being read")
            with np.errstate(all="ignore"):  # a signalling NaN is no error
                dispatch.upload(encoding.decode(stored).astype(spec.dtype, copy=False), part)
        return wrap(out)

    # A first pass refuses what it can before any tensor is read.
    put_together(outline, lambda name, is_complex: _planned(name, entries[name], is_complex, device))
    return put_together(outline, read)


def _planned(name: str, entry: Entry, is_complex: bool, device: Device) -> tuple[Encoding, Spec]:
    if is_complex and (entry.encoding != "F64" or entry.shape[-1:] != (2,)):
        raise BadFileError(f"its outline takes {name!r} for complex numbers, but it does not hold pairs of F64")
    encoding, shape = (_COMPLEX128, entry.shape[:-1]) if is_complex else (ENCODINGS[entry.encoding], entry.shape)
    if encoding.dtype not in device.info.dtypes:
        raise InvalidTypeError(
            f"{name!r} is {encoding.dtype}, which {device} does not support; load it on another device and cast it"
        )
    try:
        return encoding, spec_of(device, encoding.dtype, checked_shape(shape))
    except OutOfMemoryError:  # it is empty, since the file holds it
        raise BadFileError(f"{name!r} has the shape {shape}, which no tensor can have") from None
