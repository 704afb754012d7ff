"""The header of a safetensors file, which says where each tensor's bytes are. Reading it checks all that it claims."""

import json
import math
import os
import reprlib
from collections.abc import Mapping
from typing import Any, BinaryIO, NamedTuple

from .._arrays.layouts import MAX_AXES
from ..contract import Shape
from ..contract.errors import InvalidValueError
from .encodings import ENCODINGS

METADATA = "__metadata__"
_MAX_BYTES = 100_000_000  # no other reader takes more

_FOREIGN = {
    b"version https://git-lfs": "a Git LFS pointer, which stands for a file that was not fetched; run `git lfs pull`",
    b"PK": "a zip archive, such as torch.save and numpy.savez write; convert it to safetensors",
    b"\x80": "a pickle, which samegrad never opens because it can run code; convert it to safetensors",
    b"\x93NUMPY": "a .npy file; read it with numpy.load",
    b"\x1f\x8b": "compressed with gzip; unpack it",
    b"\x89HDF": "an HDF5 file; convert it to safetensors",
    b"GGUF": "a GGUF file; convert it to safetensors",
    b"<": "HTML or XML, perhaps an error page that was downloaded in its place",
    b"{": "JSON",
}


class BadFileError(Exception):
    """The cause, as a clause about "it"; `load` adds the name of the file."""


class Entry(NamedTuple):
    """One tensor. `start` and `stop` count bytes from the end of the header."""

    encoding: str
    shape: Shape
    start: int
    stop: int


def packed_header(tensors: Mapping[str, tuple[str, Shape]], metadata: Mapping[str, str]) -> bytes:
    """The beginning of a file in which tensors of these encodings and shapes follow in this order."""
    fields: dict[str, Any] = {METADATA: metadata}
    stop = 0
    for name, (encoding, shape) in tensors.items():
        start, stop = stop, stop + _size(encoding, shape)
        fields[name] = {"dtype": encoding, "shape": shape, "data_offsets": [start, stop]}
    text = json.dumps(fields, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    if len(text) > _MAX_BYTES:
        raise InvalidValueError(
            f"the names and plain values take {len(text):,} bytes, and safetensors allows {_MAX_BYTES:,}; "
            "put long lists of numbers in tensors"
        )
    return len(text).to_bytes(8, "little") + text


def read_header(file: BinaryIO) -> tuple[dict[str, Entry], dict[str, Any]]:
    """The entries and the metadata. The file is left at the first byte after the header."""
    total = os.fstat(file.fileno()).st_size
    length = _header_length(file.read(64), total)
    file.seek(8)
    fields = parsed(file.read(length), "header")
    metadata = fields.pop(METADATA, None) or {}
    if not isinstance(metadata, dict):
        raise BadFileError(f"its metadata is {reprlib.repr(metadata)}, where a JSON object belongs")
    entries = {name: _entry(name, field) for name, field in fields.items()}
    end, held = 0, total - 8 - length
    for name, entry in sorted(entries.items(), key=lambda item: item[1][2:]):
        if entry.start != end:
            raise BadFileError(f"its header leaves {'a gap' if entry.start > end else 'an overlap'} before {name!r}")
        end = entry.stop
    if end > held:
        raise BadFileError(f"it is truncated: its header claims {end:,} bytes of tensors, and it holds {held:,}")
    if end < held:
        raise BadFileError(f"it has {held - end:,} bytes after its last tensor")
    return entries, metadata


def parsed(text: bytes | str, what: str) -> Any:
    try:
        return json.loads(text.decode() if isinstance(text, bytes) else text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise BadFileError(f"its {what} is not valid JSON: {error}") from None


def _header_length(start: bytes, total: int) -> int:
    length = int.from_bytes(start[:8], "little")
    opens = start[8:].lstrip().startswith(b"{")
    if not opens or length > _MAX_BYTES:  # only now, since a length can begin as any other format does
        for magic, kind in _FOREIGN.items():
            if start.startswith(magic) and (total > 8 or len(magic) > 1 or b"\0" not in start):
                raise BadFileError(f"it is not a safetensors file but {kind}")
    if total <= 8:
        raise BadFileError(f"it is truncated, to {total} bytes" if total else "it is empty")
    if not opens:
        raise BadFileError(f"it is not a safetensors file; it begins with {start[:16]!r}")
    if length > total - 8:
        raise BadFileError(f"it is truncated: it claims a header of {length:,} bytes, and holds {total - 8:,}")
    if length > _MAX_BYTES:
        raise BadFileError(f"it claims a header of {length:,} bytes, and safetensors allows {_MAX_BYTES:,}")
    return length


def _entry(name: str, field: Any) -> Entry:
    match field:
        case {"dtype": str(encoding), "shape": [*shape], "data_offsets": [start, stop]} if all(
            type(number) is int and 0 <= number < 1 << 64 for number in (*shape, start, stop)
        ):
            entry = Entry(encoding, tuple(shape), start, stop)
        case _:
            raise BadFileError(f"its header does not describe {name!r} as a tensor, but as {reprlib.repr(field)}")
    if encoding not in ENCODINGS:
        raise BadFileError(f"{name!r} has the dtype {reprlib.repr(encoding)}, which samegrad cannot read")
    if len(shape) > MAX_AXES + 1:  # a complex tensor may be stored with one more
        raise BadFileError(f"{name!r} has {len(shape)} axes, and a tensor can have {MAX_AXES}")
    if (size := _size(encoding, entry.shape)) != stop - start:
        raise BadFileError(
            f"its header claims that {name!r} is {encoding} of shape {entry.shape}, which takes {size:,} bytes, "
            f"and gives it {stop - start:,}"
        )
    return entry


def _size(encoding: str, shape: Shape) -> int:
    return math.prod(shape) * ENCODINGS[encoding].stored.itemsize


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"it has the key {key!r} twice")
        found[key] = value
    return found
