"""Link steps, functions and memory into a table that one call of the runner walks."""

import ctypes
import functools
import struct
from collections.abc import Callable, Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from samegrad.contract import Buffer, OutOfMemoryError, Role, View
from samegrad.kit.codegen.sweep_source import CFunction
from samegrad.kit.memory import plan_arena
from samegrad.kit.processors import usable_processors

from . import sanitizer
from .libraries import Function, Routine, libraries_of
from .steps import Step, as_word, runner_unit
from .toolchain import Toolchain

_CACHE_LINE = 64
# An array object holds the address of its data first, which is part of NumPy's binary interface.
_DATA_FIELD = object.__basicsize__
_RUN = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
_processors = functools.cache(usable_processors)  # finding them takes longer than linking a short table


class Table:
    """`run(address, arrays, durations)` runs the steps on `count` threads.

    `arrays` is `pack` of the ids of NumPy arrays: an arena for the temporaries, `literals`, and the passed buffers.
    """

    def __init__(
        self,
        steps: Sequence[Step],
        passed: Sequence[Buffer],
        toolchain: Toolchain,
        count: int,
        cold: Collection[CFunction] = (),
    ) -> None:
        places = self._lay_out(steps) | {buffer: (2 + number, 0) for number, buffer in enumerate(passed)}
        self.functions = list({f: None for step in steps for f in step.fields if isinstance(f, CFunction)})
        run = Routine(runner_unit(), "sg_run")
        wanted: list[Function] = [run, *[step.routine for step in steps], *self.functions]
        addresses = self._loaded = libraries_of(toolchain).resolve(wanted, cold, _processors())

        words = [count, len(steps), 0, 2 + len(passed), _DATA_FIELD]
        for step in steps:
            start = len(words)
            words += addresses[step.routine], 0, step.tasks
            for field in step.fields:
                if type(field) is int:
                    words.append(field)
                elif isinstance(field, View):
                    base, offset = places[field.buffer]
                    words += base, offset + field.layout.offset * field.buffer.dtype.itemsize
                else:
                    words.append(addresses[field] if isinstance(field, CFunction) else field)
            words[start + 1] = len(words) - start
        self.words = np.array(words, np.int64)
        self.address = ctypes.c_void_p(self.words.ctypes.data)
        self.pack = struct.Struct(f"{2 + len(passed)}P").pack
        self.run = _RUN(addresses[run])

    def new_arena(self, reuse: Callable[[int], NDArray[np.uint8]] | None = None) -> NDArray[np.uint8]:
        """Memory for the temporaries. `reuse` supplies so many bytes from the start of a cache line."""
        try:
            if reuse is not None and not sanitizer.GAP:  # poison would outlast the call
                return reuse(self.arena_size)
            memory = np.empty(self.arena_size + _CACHE_LINE, np.uint8)
        except (MemoryError, ValueError):
            raise OutOfMemoryError(
                f"cannot allocate {self.arena_size:,} bytes for the temporaries of a program"
            ) from None
        arena = memory[-memory.ctypes.data % _CACHE_LINE :]
        for gap in self._gaps:
            sanitizer.forbid(arena[gap])
        return arena

    def _lay_out(self, steps: Sequence[Step]) -> dict[Buffer, tuple[int, int]]:
        """The base and the byte offset of each temporary and each literal."""
        touched = [[field.buffer for field in step.fields if isinstance(field, View)] for step in steps]
        literals = list({buffer: None for step in touched for buffer in step if buffer.role is Role.LITERAL})
        with np.errstate(over="ignore"):
            self.literals = np.array([as_word(b.dtype.type(b.value)) for b in literals], np.int64)
        self.arena_size, starts, self._gaps = plan_arena(
            touched, [step.in_place for step in steps], _CACHE_LINE, sanitizer.GAP
        )
        places = {buffer: (1, 8 * number) for number, buffer in enumerate(literals)}
        return places | {buffer: (0, start) for buffer, start in starts.items()}
