"""One trace of a function, and running it in place of a call."""

import contextvars
import functools
import gc
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ..._arrays import dispatch
from ..._arrays.array import Array
from ..._arrays.dispatch import allocate_handle
from ..._arrays.interception import interceptor
from ..._arrays.monitors import PROGRAM, Launch, active_checker, detoured, logs
from ..._arrays.transaction import partly_written, uninterrupted, write_lock
from ..._arrays.writes import after_write, before_write
from ..._autograd import provenance
from ..._autograd.tape import observer
from ..._autograd.tensor import Tensor
from ..._compiler.host_state import Assignment, Touch, answer_to
from ..._compiler.routine import Routine
from ..._compiler.tracing import Tracer
from ..._devices import selection
from ...contract import Layout
from ...contract.errors import IndexingError
from .. import trees
from ..shadow.routines import run_checked
from ..tapes import Compiler
from .arguments import Arguments
from .bindings import Binding, Reach
from .blueprint import Draftsman, Frame
from .conditions import Conditions
from .containers import Containers
from .stand_ins import StandIns

_Entry = Touch | tuple[int, str, int]
"""An entry of the journal, with places in the blueprint for the objects of an assignment."""
_Effect = tuple[int, str | None, Any]
"""What an entry does in a call: an assignment as it is, or for a touch, the buffer's slot, `None` and the extent."""


class Trace:
    """Making one runs the Python function and changes no tensor. Only `run` does.

    `reusable` is false if the function stored a new tensor somewhere, changed a setting or set the default device,
    which no program can do again.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        name: str,
        call: Arguments,
        keywords: bool,
        reach: Reach | None,
        compiler: Compiler,
    ) -> None:
        self._name = name
        tracer, default = Tracer(provenance.locate), selection.chosen_default()
        self.questions, tracer.answers = tracer.questions, call.answers
        # In a context of its own, so that no interrupt can leave the caller's one tracing.
        draftsman = contextvars.copy_context().run(self._follow, function, call, keywords, reach, tracer, compiler)
        tracer.release()
        stored = [(draftsman.keep_alive(x), x) for x in _survivors(tracer)]
        self._shells = {index: x for index, x in stored if index is not None}
        self._blueprint = draftsman.complete()
        bindings = [] if reach is None else reach.bindings(lambda x: x._array.storage in tracer.captured)
        self.conditions.watch(bindings)
        self.reusable = not self._shells and all(map(Binding.holds, bindings)) and selection.chosen_default() is default
        self.reusable &= reach is None or not reach.changed_a_setting()

        fed = [buffer for _, buffer in tracer.on_host if buffer is not None]
        supplied = [*self._arguments, *tracer.captured.values(), *fed]
        self.routine = Routine(
            tracer.calls, tracer.specs, supplied, list(draftsman.results), self.reusable, tracer.fences
        )
        self._captured = list(tracer.captured)
        self._captured_handles = [storage.handle for storage in tracer.captured]
        self._on_host = tracer.on_host
        self._written = [slot for slot, buffer in enumerate(supplied) if buffer in tracer.written]
        self._zeros = [0] * (len(self.routine.slot_of) - len(self._arguments))
        self._checks = tracer.checks
        self._outcome = self._by_slot(_last_of_each_target(self._journal))

    def is_answered_by(self, call: Arguments) -> bool:
        """Whether what the function consulted has the same answers now. Ask last, when all else holds."""
        return all(answer_to(ask, at, call.answers) == answer for at, (ask, answer) in enumerate(self.questions))

    def run(self, call: Arguments) -> Any:
        frame = Frame()
        frame.call, frame.shells, frame.slot_of = call, self._shells, self.routine.slot_of
        self._blueprint.begin(frame)
        storages = frame.storages = []
        starts = frame.starts = []
        for storage, start, _ in call.regions:
            storages.append(storage)
            starts.append(start)
        storages += self._captured
        starts += self._zeros
        handles = call.handles + self._captured_handles
        for action, buffer in self._on_host:
            array = action()
            if buffer is not None:
                starts[len(storages)] = array.layout.offset
                storages.append(array.storage)
                handles.append(array.handle)
        for spec in self.routine.allocated:
            handle = allocate_handle(spec)
            storages.append(Array(spec, spec.dense, handle, None))
            handles.append(handle)
        if self._written or self._outcome:
            with write_lock:
                for slot in self._written:
                    before_write(storages[slot])
                uninterrupted(self._execute, frame, handles)
        else:
            self._execute(frame, handles)
        objects = frame.objects
        if self._structure is None:
            return objects[self._returned[0]]
        return trees.unflatten(self._structure, iter([objects[index] for index in self._returned]))

    def _follow(
        self,
        function: Callable[..., Any],
        call: Arguments,
        keywords: bool,
        reach: Reach | None,
        tracer: Tracer,
        compiler: Compiler,
    ) -> Draftsman:
        """Run the function. Once this returns, only the user's own references keep what it made alive."""
        stand_ins = StandIns(call, tracer)
        observer.set(stand_ins)
        detoured.set(True)
        logs.set(())  # they learn of the call when it runs
        interceptor.set(tracer)
        try:
            tree = stand_ins.arguments()
            containers = Containers(tree)
            result = function(*tree[:-1], **tree[-1]) if keywords else function(*tree)
            interceptor.set(None)
            stand_ins.check_changes()
            self.conditions = Conditions(call, tracer, stand_ins)
            draftsman = Draftsman(tracer, stand_ins, compiler)
            self._structure, self._returned = containers.draw(result, draftsman)
            if reach is not None:
                containers.draw_changes(draftsman, call.tree, reach.includes)
            self._journal: list[_Entry] = [
                (draftsman.index_of(entry.owner), entry.name, draftsman.index_of(entry.value))
                if isinstance(entry, Assignment)
                else entry
                for entry in tracer.journal
            ]
            for found in stand_ins.found.values():
                if found.changed:
                    draftsman.place_on_tape(found.tensor)
            self._arguments = list(map(tracer.buffer_of, stand_ins.storages))
            return draftsman
        except Exception:
            stand_ins.check_changes()  # a proxy may be to blame
            raise
        finally:
            stand_ins.restore()
            provenance.note("")

    def _execute(self, frame: Frame, handles: list[Any]) -> None:
        try:
            self._detour(frame) if detoured.get() else self.routine.run(handles)
        except Exception as error:
            reached = [self._checks[note] for note in getattr(error, "__notes__", ()) if note in self._checks]
            if reached or isinstance(error, IndexingError):
                # The writes before the call that raised were made, so what the host knows of them must follow.
                done, made = self._journal[: max(reached, default=0)], {index for index, _ in self._blueprint.after}
                _replay(self._by_slot([e for e in done if isinstance(e, Touch) or e[2] not in made]), frame)
                raise
            if not self._written or active_checker() is not None:
                raise
            if isinstance(error, MemoryError) and not self.routine.may_have_written(error):
                raise
            raise partly_written("the tensors that a compiled function updates", error) from error
        self._blueprint.finish(frame)
        _replay(self._outcome, frame)

    def _detour(self, frame: Frame) -> None:
        """Run the routine as one call, which a checkpoint can note, shadow mode can check and a profile can time."""
        arrays = [
            dispatch.view(frame.storages[slot], Layout((buffer.size,), (1,), frame.starts[slot]))
            for buffer, slot in frame.slot_of.items()
        ]
        new = range(len(arrays) - len(self.routine.allocated), len(arrays))
        for log in logs.get():
            for slot in new:
                log.allocated(frame.storages[slot])
        changed = [*self._written, *new]
        read = sorted(set(range(len(arrays))).difference(changed))
        run = functools.partial(_run_routine, self.routine, self._name, read + changed)
        dispatch.detour(
            Launch(PROGRAM, tuple([arrays[at] for at in read]), (run,), tuple([arrays[at] for at in changed]))
        )

    def _by_slot(self, entries: Iterable[_Entry]) -> list[_Effect]:
        return [(self.routine.slot_of[e.buffer], None, e.extent) if isinstance(e, Touch) else e for e in entries]


def _replay(effects: list[_Effect], frame: Frame) -> None:
    for place, name, value in effects:
        if name is None:
            start = frame.starts[place]
            after_write(frame.storages[place], (value[0] + start, value[1] + start) if start else value)
        else:
            setattr(frame.objects[place], name, frame.objects[value])


def _run_routine(routine: Routine, name: str, slots: list[int], inputs: Sequence[Array], outs: Sequence[Array]) -> None:
    by_slot = dict(zip(slots, (*inputs, *outs), strict=True))
    handles, checker = [by_slot[slot].handle for slot in range(len(slots))], active_checker()
    routine.run_timed(name, handles) if checker is None else run_checked(routine, name, handles, checker.reference)


def _last_of_each_target(journal: list[_Entry]) -> list[_Entry]:
    latest: dict[object, _Entry] = {}
    for entry in reversed(journal):
        latest.setdefault(entry[:2], entry)
    return list(latest.values())[::-1]


def _with_subclasses(kind: type[Tensor]) -> list[type[Tensor]]:
    return [kind, *[each for subclass in kind.__subclasses__() for each in _with_subclasses(subclass)]]


def _survivors(tracer: Tracer) -> list[Tensor]:
    """The tensors of the trace that the function stored somewhere, other than in its result."""

    def search() -> list[Tensor]:
        alive = set(tracer.made)
        # Holding all of `gc.get_objects()` would break a tuple that another thread is building.
        found = gc.get_referrers(*_with_subclasses(Tensor)) if alive else []
        return [x for x in found if issubclass(type(x), Tensor) and getattr(x, "_array", None) in alive]

    if not search():
        return []
    gc.collect()
    return search()
