"""The *outline* of what is saved: its containers and plain values as JSON, with a name in place of each tensor.

Released files hold this, so nothing here may change its meaning. What is added needs a new `VERSION`, which only the
files that use it should state.
"""

import json
import reprlib
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._autograd.tensor import Tensor
from ..contract.errors import InvalidTypeError, InvalidValueError
from .header import METADATA, BadFileError, parsed

VERSION = 1
_VERSION_KEY, _OUTLINE_KEY = "samegrad.version", "samegrad.outline"
_MAX_DEPTH = 64
_SAVABLE = "tensors, None, bools, ints, floats and strings, in dicts, lists and tuples"

Stored = Tensor | NDArray[Any]
_Path = tuple[Any, ...]


def take_apart(state: Any) -> tuple[dict[str, str], dict[str, Stored]]:
    """The metadata of a file, and its tensors by name."""
    tensors: dict[str, Stored] = {}
    firsts: dict[Hashable, str] = {}
    # A key at the top keeps its name, even if a nested path or a number is spelt the same.
    reserved = {METADATA, *(state if isinstance(state, Mapping) else ())}

    def tensor(x: Stored, path: _Path) -> Any:
        spelt = ".".join(map(_spelt, path)) if path else "tensor"
        name, number = spelt, 1
        while name in tensors or name == METADATA or (name in reserved and path != (name,)):
            number += 1
            name = f"{spelt}~{number}"
        tensors[name] = x
        first = firsts.setdefault((x._array.storage, x._array.layout) if isinstance(x, Tensor) else id(x), name)
        if first != name:
            return {"tied": [name, first]}
        return {"complex128" if x.dtype.name == "complex128" else "tensor": name}

    def outlined(value: Any, path: _Path) -> Any:
        if len(path) > _MAX_DEPTH:
            raise InvalidValueError(f"cannot save {_place(path[:4])}, which contains itself or is nested too deeply")
        if isinstance(value, Tensor | np.ndarray):
            return tensor(value, path)
        if isinstance(value, Mapping):
            return {"dict": [[_plain(key, path, True), outlined(item, (*path, key))] for key, item in value.items()]}
        if isinstance(value, list | tuple):
            items = [outlined(item, (*path, at)) for at, item in enumerate(value)]
            return items if isinstance(value, list) else {"tuple": items}
        return _plain(value, path, False)

    outline = json.dumps(outlined(state, ()), separators=(",", ":"))
    return {_VERSION_KEY: str(VERSION), _OUTLINE_KEY: outline}, tensors


def outline_in(metadata: Mapping[str, Any], names: list[str]) -> Any:
    """The outline of a file with these tensors, checked. Another writer's file is a flat dict."""
    if _VERSION_KEY not in metadata and _OUTLINE_KEY not in metadata:
        return {"dict": [[name, {"tensor": name}] for name in names]}
    version, text = metadata.get(_VERSION_KEY), metadata.get(_OUTLINE_KEY)
    if version != str(VERSION):
        raise BadFileError(
            f"its format has the version {reprlib.repr(version)}, and this samegrad reads {VERSION}; upgrade samegrad"
        )
    if not isinstance(text, str):
        raise BadFileError(f"its metadata lacks {_OUTLINE_KEY}")
    outline = parsed(text, "outline")
    named: list[str] = []
    put_together(outline, lambda name, is_complex: named.append(name), named.append)
    if sorted(named) != sorted(names):
        odd = reprlib.repr(sorted(set(named) ^ set(names))) if set(named) != set(names) else "a name that is repeated"
        raise BadFileError(f"its tensors are not those that its outline names; they differ in {odd}")
    return outline


def put_together(
    outline: Any, read: Callable[[str, bool], Any], skip: Callable[[str], None] = lambda name: None
) -> Any:
    """What was saved. `read` gets the name of each tensor, and whether it is complex; `skip` those of their copies."""
    tensors: dict[str, Any] = {}

    def value(node: Any, depth: int) -> Any:
        match node:
            case _ if depth > _MAX_DEPTH:
                raise BadFileError("its outline is nested too deeply")
            case [*items]:
                return [value(item, depth + 1) for item in items]
            case {"tuple": [*items]}:
                return tuple([value(item, depth + 1) for item in items])
            case {"dict": [*pairs]} if all(isinstance(pair, list) and len(pair) == 2 for pair in pairs):
                return {_from_plain(key): value(item, depth + 1) for key, item in pairs}
            case {"tensor": str(name)} | {"complex128": str(name)}:
                return tensors.setdefault(name, read(name, "tensor" not in node))
            case {"tied": [str(name), str(first)]} if first in tensors:
                skip(name)
                return tensors[first]
        return _from_plain(node)

    return value(outline, 0)


def _plain(value: Any, path: _Path, is_key: bool) -> Any:
    if isinstance(value, np.generic) and value.dtype.kind in "biuf":
        value = value.item()
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, int):  # other languages read a JSON number as a float
        return value if abs(value) < 1 << 53 else {"int": hex(value)}
    if isinstance(value, float):
        return {"float": float.__repr__(value)}
    kind = type(value).__name__
    if is_key:
        raise InvalidTypeError(f"cannot save {_place(path)}, which has a key of type {kind}; use strings or integers")
    advice = "save its state_dict()" if hasattr(value, "state_dict") else f"a file holds only {_SAVABLE}"
    raise InvalidTypeError(f"cannot save {_place(path)}, which is of type {kind}; {advice}")


def _from_plain(node: Any) -> Any:
    try:
        match node:
            case None | int() | str():
                return node
            case {"int": str(digits)}:
                return int(digits, 16)
            case {"float": str(digits)}:
                return float(digits)
    except ValueError:
        pass
    raise BadFileError(f"its outline is damaged at {reprlib.repr(node)}")


def _spelt(key: Any) -> str:
    if isinstance(key, int) and abs(key) >> 128:
        return hex(key)  # Python refuses to write a very long one in decimal
    return (key if isinstance(key, str) else str(key)).encode("utf-8", "backslashreplace").decode()


def _place(path: _Path) -> str:
    return "state" + "".join(f"[{key!r}]" if isinstance(key, str) else f"[{_spelt(key)}]" for key in path)
