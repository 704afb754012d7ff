"""Find the addresses of C functions: in this process, else in the disk cache, else by compiling them."""

import ctypes
import functools
import hashlib
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from importlib import resources
from typing import NamedTuple

from samegrad.kit.cache import DiskCache
from samegrad.kit.codegen.sweep_source import CFunction, c_preamble

from .toolchain import Toolchain, ToolchainError, load

# A compiler run has a fixed cost, which a batch shares; but one that is too long leaves the other cores idle.
_BATCH_CHARACTERS = 6_000, 100_000


class Unit(NamedTuple):
    """What is compiled into one library, after the preamble."""

    source: str
    flags: tuple[str, ...] = ()


class Routine(NamedTuple):
    """A hand-written function."""

    unit: Unit
    name: str


def hand_written(*files: str, definitions: str = "", flags: tuple[str, ...] = ()) -> Unit:
    """The unit made of these files of the package."""
    texts = [resources.files(__package__).joinpath(name).read_text(encoding="utf-8") for name in ("step.h", *files)]
    return Unit("\n".join([definitions, *texts]), flags)


class Libraries:
    """All that one toolchain has loaded. Nothing is unloaded, since threads and programs point into it."""

    def __init__(self, toolchain: Toolchain) -> None:
        self._toolchain = toolchain
        self._cache = DiskCache("cpu")
        self._prefix = toolchain.identity + _digest(c_preamble())
        self._loaded: dict[str, ctypes.CDLL] = {}
        self._addresses: dict[Routine | CFunction, int] = {}

    def resolve(self, functions: Iterable[Routine | CFunction], jobs: int) -> dict[Routine | CFunction, int]:
        """The address of each function. At most `jobs` compilers run at a time."""
        wanted = dict.fromkeys(functions)
        missing: dict[Unit, list[Routine | CFunction]] = {}
        generated = []
        for function in wanted:
            if function in self._addresses or self._load_cached(function):
                continue
            if isinstance(function, Routine):
                missing.setdefault(function.unit, []).append(function)
            else:
                generated.append(function)
        for batch in _batches(generated, jobs):
            missing[Unit("\n".join(function.source for function in batch))] = [*batch]
        if missing:
            units = sorted(missing, key=lambda unit: len(unit.source), reverse=True)
            with ThreadPoolExecutor(jobs) as pool:
                for unit, library in zip(units, pool.map(self._build, units), strict=True):
                    self._adopt(unit, library, missing[unit])
        return {function: self._addresses[function] for function in wanted}

    def _build(self, unit: Unit) -> bytes:
        return self._toolchain.build(c_preamble() + "\n" + unit.source, unit.flags)

    def _adopt(self, unit: Unit, library: bytes, functions: list[Routine | CFunction]) -> None:
        key = _key(unit)
        if key not in self._loaded:
            self._loaded.setdefault(key, load(library, self._cache.directory))
        self._cache.put(self._prefix + key, library)
        for function in functions:
            self._addresses[function] = _address(self._loaded[key], function.name)
            if isinstance(function, CFunction):  # a later program may need it without the rest of its batch
                self._cache.put(self._prefix + function.name, key.encode())

    def _load_cached(self, function: Routine | CFunction) -> bool:
        if isinstance(function, Routine):
            key = _key(function.unit)
        else:
            key = (self._cache.get(self._prefix + function.name) or b"").decode()
        if key not in self._loaded:
            library = self._cache.get(self._prefix + key) if key else None
            if library is None:
                return False
            try:
                self._loaded.setdefault(key, load(library, self._cache.directory))
            except ToolchainError:  # built on a system with other libraries, which shares the cache
                return False
        self._addresses[function] = _address(self._loaded[key], function.name)
        return True


@functools.cache
def libraries_of(toolchain: Toolchain) -> Libraries:
    return Libraries(toolchain)


def _batches(functions: list[CFunction], jobs: int) -> list[list[CFunction]]:
    least, most = _BATCH_CHARACTERS
    total = sum(len(function.source) for function in functions)
    count = min(len(functions), max(min(jobs, total // least), total // most + 1))
    by_size = sorted(functions, key=lambda function: len(function.source))
    return [by_size[start::count] for start in range(count)]


def _address(library: ctypes.CDLL, name: str) -> int:
    return ctypes.cast(library[name], ctypes.c_void_p).value or 0


def _key(unit: Unit) -> str:
    return _digest(repr(unit.flags) + unit.source)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
