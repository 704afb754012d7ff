"""Find the addresses of C functions: in this process, else in the disk cache, else by compiling them."""

import ctypes
import hashlib
from collections.abc import Collection, Iterable
from importlib import resources
from typing import NamedTuple, TypeAlias

from samegrad.kit.cache import DiskCache
from samegrad.kit.codegen.sweep_source import CFunction, c_preamble

from .toolchain import Toolchain, ToolchainError, Unit, load

# In milliseconds. A compiler run has a fixed cost, which a batch shares; but a long one leaves the other cores idle.
_LEAST_EFFORT, _MOST_EFFORT = 80, 3000
# These compile a loop about ten times as fast, into code that gives the same bits.
_HASTY_FLAGS: tuple[str, ...] = ("-O0", "-fno-openmp-simd")
_HASTE = 10


class Routine(NamedTuple):
    """A hand-written function."""

    unit: Unit
    name: str


Function: TypeAlias = Routine | CFunction


def hand_written(*files: str, definitions: str = "", flags: tuple[str, ...] = ()) -> Unit:
    """The unit made of these files of the package."""
    texts = [resources.files(__package__).joinpath(name).read_text(encoding="utf-8") for name in ("step.h", *files)]
    return Unit("\n".join([c_preamble(), definitions, *texts]), flags)


class Libraries:
    """All that one toolchain has loaded. Nothing is unloaded, since threads and programs point into it."""

    def __init__(self, toolchain: Toolchain) -> None:
        self._toolchain = toolchain
        self._cache = DiskCache("cpu")
        self._prefix = toolchain.identity + _key(Unit(c_preamble()))
        self._loaded: dict[str, ctypes.CDLL] = {}
        self._addresses: dict[tuple[Function, tuple[str, ...]], int] = {}

    def resolve(self, functions: Iterable[Function], cold: Collection[CFunction], jobs: int) -> dict[Function, int]:
        """The address of each function. The `cold` ones need not be optimized. At most `jobs` compilers run at once."""
        found: dict[Function, int] = {}
        missing: dict[Unit, list[Function]] = {}
        generated: dict[tuple[str, ...], list[CFunction]] = {(): [], _HASTY_FLAGS: []}
        for function in dict.fromkeys(functions):
            flags: tuple[str, ...] = _HASTY_FLAGS if function in cold else ()
            if address := self._find(function, ()) or (flags and self._find(function, flags)):
                found[function] = address
            elif isinstance(function, Routine):
                missing.setdefault(function.unit, []).append(function)
            else:
                generated[flags].append(function)
        for flags, group in generated.items():
            for batch in _batches(group, _HASTE if flags else 1, jobs):
                missing[Unit("\n".join([c_preamble(), *[function.source for function in batch]]), flags)] = [*batch]
        if missing:
            for unit, library in zip(missing, self._toolchain.build([*missing], jobs), strict=True):
                found |= self._adopt(unit, library, missing[unit])
        return found

    def _find(self, function: Function, flags: tuple[str, ...]) -> int | None:
        if (function, flags) in self._addresses:
            return self._addresses[function, flags]
        if isinstance(function, Routine):
            key = _key(function.unit)
        else:
            key = (self._cache.get(self._name(function, flags)) or b"").decode()
        if key not in self._loaded:
            library = self._cache.get(self._prefix + key) if key else None
            if library is None:
                return None
            try:
                self._load(key, library)
            except ToolchainError:  # built on a system with other libraries, which shares the cache
                return None
        return self._link(function, flags, key)

    def _adopt(self, unit: Unit, library: bytes, functions: list[Function]) -> dict[Function, int]:
        key = _key(unit)
        self._load(key, library)
        self._cache.put(self._prefix + key, library)
        for function in functions:
            if isinstance(function, CFunction):  # a later program may need it without the rest of its batch
                self._cache.put(self._name(function, unit.flags), key.encode())
        return {f: self._link(f, unit.flags if isinstance(f, CFunction) else (), key) for f in functions}

    def _load(self, key: str, library: bytes) -> None:
        # Of two threads that load at once, both use the first's copy, so there is only one thread pool.
        self._loaded.setdefault(key, load(library, self._cache.directory))

    def _link(self, function: Function, flags: tuple[str, ...], key: str) -> int:
        address = ctypes.cast(self._loaded[key][function.name], ctypes.c_void_p).value or 0
        return self._addresses.setdefault((function, flags), address)

    def _name(self, function: CFunction, flags: tuple[str, ...]) -> str:
        return " ".join([self._prefix, function.name, *flags])


_libraries: dict[Toolchain, Libraries] = {}


def libraries_of(toolchain: Toolchain) -> Libraries:
    return _libraries.get(toolchain) or _libraries.setdefault(toolchain, Libraries(toolchain))


def _batches(functions: list[CFunction], haste: int, jobs: int) -> list[list[CFunction]]:
    total = sum(function.effort for function in functions) // haste
    count = min(len(functions), max(min(jobs, total // _LEAST_EFFORT), total // _MOST_EFFORT + 1))
    by_effort = sorted(functions, key=lambda function: function.effort)
    return [by_effort[start::count] for start in range(count)]


def _key(unit: Unit) -> str:
    return hashlib.sha256((repr(unit.flags) + unit.source).encode()).hexdigest()
