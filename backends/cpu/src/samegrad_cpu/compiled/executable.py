"""Link a program's steps, functions and memory into a table that one call of the runner walks."""

import ctypes
import os
import struct
import threading
import warnings
import weakref
from collections import Counter
from collections.abc import Callable, Sequence
from types import NotImplementedType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samegrad.contract import Buffer, Call, OutOfMemoryError, Program, Role, View, index_out_of_range
from samegrad.kit import threads
from samegrad.kit.codegen.sweep_source import CFunction, c_preamble
from samegrad.kit.codegen.sweeps import Sweep, plan_sweeps
from samegrad.kit.memory import plan_memory

from . import sanitizer
from .libraries import Function, Routine, libraries_of
from .steps import Step, as_word, encode, runner_unit
from .toolchain import Toolchain, ToolchainError, find_toolchain

_CACHE_LINE = 64
# Optimizing is never skimped within so many milliseconds, nor for a function that runs more than a few microseconds.
_FREE_EFFORT, _COLD_COST = 1000, 1 << 15
_BAD_INDEX = 2  # the word of the table in which the runner reports it
_RUN = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
_first_byte: Callable[[Any], ctypes.c_char] = ctypes.c_char.from_buffer

_warned = False
_alive: "weakref.WeakSet[CompiledProgram]" = weakref.WeakSet()


def compile_program(program: Program) -> "CompiledProgram | NotImplementedType":
    """The program as machine code. Without a working C compiler this warns, once, and declines."""
    global _warned
    try:
        return CompiledProgram(program, find_toolchain())
    except ToolchainError as error:
        if not _warned:
            _warned = True
            warnings.warn(
                f"samegrad.jit will run its kernels one by one on the cpu, which is slower, because {error}. "
                "To fix it: install gcc or clang (on Debian or Ubuntu, `apt install gcc`), or set CC to one.",
                RuntimeWarning,
                stacklevel=2,
            )
        return NotImplemented  # type: ignore[no-any-return]


class CompiledProgram:
    """Call it with one C-contiguous array for each of `Program.passed`."""

    def __init__(self, program: Program, toolchain: Toolchain) -> None:
        self._program, self._toolchain = program, toolchain
        self._table = _Table(program, toolchain)
        self._pack = struct.Struct(f"{1 + len(program.passed)}P").pack
        # Guards the arena. A signal handler may call again on the same thread, but never while the runner runs.
        self._lock = threading.RLock()
        _alive.add(self)

    @property
    def source(self) -> str:
        """The C that was generated for the program."""
        return "\n".join([c_preamble(), *[function.source for function in self._table.functions]])

    def __call__(self, arrays: Sequence[NDArray[Any]], timing: "tuple[_Table, int] | None" = None) -> None:
        """`timing` is a table to run, and the address for the durations of its steps."""
        table, durations = timing or (self._table, None)
        if timing is None and table.chosen != threads.chosen:  # tested here too, to spare a call
            table = self._current_table()
        try:
            bases = self._pack(table.arena_address, *map(ctypes.addressof, map(_first_byte, arrays)))
        except (TypeError, ValueError):  # the fast way takes only writable arrays that are not empty
            bases = self._pack(table.arena_address, *[array.ctypes.data for array in arrays])
        with self._lock:
            failed = table.run(table.address, bases, durations)
            if failed >= 0:
                (check,) = table.served[failed]
                error = index_out_of_range(int(table.words[_BAD_INDEX]), *check.parameters)
                if check.origin:
                    error.add_note(check.origin)
                raise error

    def timed(self, arrays: Sequence[NDArray[Any]]) -> list[tuple[Sequence[Call], float]]:
        """Run it, and return the calls and the seconds of each fused group and each lone call."""
        table = self._current_table()
        nanoseconds = np.zeros(len(table.served), np.int64)
        self(arrays, (table, nanoseconds.ctypes.data))
        groups: dict[int, tuple[Sequence[Call], float]] = {}
        for calls, taken in zip(table.served, nanoseconds.tolist(), strict=True):
            groups[id(calls)] = calls, groups.get(id(calls), ((), 0.0))[1] + taken / 1e9
        return list(groups.values())

    def _current_table(self) -> "_Table":
        if self._table.chosen != threads.chosen:  # the steps are cut for a number of threads
            self._table = _Table(self._program, self._toolchain)
        return self._table


class _Table:
    """The steps for the present number of threads, with their memory. `served` has the calls that each is part of."""

    def __init__(self, program: Program, toolchain: Toolchain) -> None:
        self.chosen = threads.chosen
        count = threads.get_num_threads()
        plan = plan_sweeps(program, count)
        steps: list[Step] = []
        self.served: list[tuple[Call, ...]] = []
        for planned in plan:
            encoded = encode(planned, count)
            steps += encoded
            self.served += [planned.calls if isinstance(planned, Sweep) else (planned,)] * len(encoded)
        places, self._arena = _lay_out(program, steps)
        self.functions = list({f: None for step in steps for f in step.fields if isinstance(f, CFunction)})
        run = Routine(runner_unit(), "sg_run")
        wanted: list[Function] = [run, *[step.routine for step in steps], *self.functions]
        addresses = libraries_of(toolchain).resolve(wanted, _cold_functions(plan), threads.usable_processors())

        words = [count, len(steps), 0]
        for step in steps:
            start = len(words)
            words += addresses[step.routine], 0, step.tasks
            for field in step.fields:
                if isinstance(field, View):
                    base, offset = places[field.buffer]
                    words += base, offset + field.layout.offset * field.buffer.dtype.itemsize
                else:
                    words.append(addresses[field] if isinstance(field, CFunction) else field)
            words[start + 1] = len(words) - start
        self.words = np.array(words, np.int64)
        self.address = ctypes.c_void_p(self.words.ctypes.data)
        self.arena_address = self._arena.ctypes.data
        self.run = _RUN(addresses[run])


def _cold_functions(plan: list[Sweep | Call]) -> set[CFunction]:
    """In a program of very many different loops, those that run too briefly to repay an optimizer."""
    costs: Counter[CFunction] = Counter()
    for sweep in plan:
        if isinstance(sweep, Sweep):
            costs[sweep.function] += sweep.cost
    cold, effort = set(), 0
    for function, cost in costs.most_common():
        effort += function.effort
        if effort > _FREE_EFFORT and cost < _COLD_COST:
            cold.add(function)
    return cold


def _lay_out(program: Program, steps: list[Step]) -> tuple[dict[Buffer, tuple[int, int]], NDArray[np.uint8]]:
    """The base and byte offset of each buffer, and the arena, which is base 0 and holds literals and temporaries."""
    touched = [[field.buffer for field in step.fields if isinstance(field, View)] for step in steps]
    literals = list({buffer: None for step in touched for buffer in step if buffer.role is Role.LITERAL})
    plan = plan_memory(touched)
    starts = [_whole_lines(8 * len(literals))]
    for slot in plan.slots:
        starts.append(starts[-1] + _whole_lines(slot.size * slot.dtype.itemsize) + sanitizer.GAP)
    try:
        memory = np.empty(starts[-1] + _CACHE_LINE, np.uint8)
    except (MemoryError, ValueError):
        raise OutOfMemoryError(f"cannot allocate {starts[-1]:,} bytes for the temporaries of a program") from None
    arena = memory[-memory.ctypes.data % _CACHE_LINE :]
    for slot, start, stop in zip(plan.slots, starts, starts[1:], strict=False):
        sanitizer.forbid(arena[start + slot.size * slot.dtype.itemsize : stop])
    with np.errstate(over="ignore"):
        arena[: 8 * len(literals)].view(np.int64)[:] = [as_word(b.dtype.type(b.value)) for b in literals]
    places = {buffer: (1 + number, 0) for number, buffer in enumerate(program.passed)}
    places |= {buffer: (0, 8 * number) for number, buffer in enumerate(literals)}
    places |= {buffer: (0, starts[slot]) for buffer, slot in plan.slot_of.items()}
    return places, arena


def _whole_lines(size: int) -> int:
    return -(-size // _CACHE_LINE) * _CACHE_LINE


def _renew_locks() -> None:
    """In a forked child, the threads that held any are gone."""
    for program in _alive:
        program._lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_locks)
