"""What must hold, beyond the key of the arguments, for a trace to stand for another call."""

from collections.abc import Hashable
from typing import Any

from ..._arrays.array import Array
from ..._autograd.tape import Leaf, Node, recording
from ..._autograd.tensor import Tensor, Window
from ..._compiler.host_state import Guard, equal_values
from ..._compiler.tracing import Tracer
from .arguments import Arguments, standing
from .bindings import Binding
from .stand_ins import Pin, StandIns


class Conditions:
    """Raises `Pin` if the trace does not even stand for the call that it was made from."""

    def __init__(self, call: Arguments, tracer: Tracer, stand_ins: StandIns) -> None:
        floor = recording.get() or 0
        self._identities: list[tuple[Tensor, Node | None, Window | None]] = []
        self._standings: list[tuple[Tensor, Hashable]] = []
        # Memory may be both an argument and captured only if it is just read, and has no place on the tape.
        self._captured = {storage: buffer in tracer.written for storage, buffer in tracer.captured.items()}
        self._changes = [tracer.buffer_of(storage) in tracer.written for storage in stand_ins.storages]
        leaves, flags = set(), {}
        for found in stand_ins.found.values():
            tensor, node, window, number = found
            if number is None:
                self._captured[tensor._array.storage] |= node is not None or found.changed
                if node is None or isinstance(node, Leaf):
                    self._identities.append((tensor, node, window))
                if node is not None and (floor or not isinstance(node, Leaf)):
                    self._standings.append((tensor, standing(node, floor)))
                continue
            if found.changed:
                self._changes[call.region_of[number] or 0] = True
            if isinstance(node, Leaf):
                leaves.add(id(node))
                flags[id(node.flag)] = call.tensors[number]._array.storage
        self._guards = [guard for guard in tracer.guards if id(guard.owner) not in leaves]  # those are in the key
        pins = [flags[id(guard.owner)] for guard in self._guards if id(guard.owner) in flags] + self.clashes(call)
        if pins:
            raise Pin(*pins)
        self.watch([])

    def watch(self, bindings: list[Binding]) -> None:
        """Let these be the bindings that must hold."""
        self._bindings = bindings
        # Python unpacks a plain tuple twice as fast as a named one, and a model has hundreds of these.
        self._plain_guards: list[tuple[Any, ...]] = [tuple(guard) for guard in self._guards]
        self._plain_bindings: list[tuple[Any, ...]] = [tuple(binding) for binding in bindings]

    def hold(self, call: Arguments) -> bool:
        for tensor, node, window in self._identities:
            if tensor._node is not node or tensor._window is not window:
                return False
        for tensor, expected in self._standings:
            if standing(tensor._node, recording.get() or 0) != expected:
                return False
        for owner, name, value in self._plain_guards:
            now = getattr(owner, name)
            if now is not value and not equal_values(now, value):
                return False
        for region in call.regions:
            if region[0] in self._captured and self.clashes(call):
                return False
        try:  # the usual outcome, spelt out
            for get, owner, key, value in self._plain_bindings:
                if get(owner, key) is not value:
                    break
            else:
                return True
        except (LookupError, AttributeError):
            return False
        return all(map(Binding.holds, self._bindings))

    def broken(self) -> tuple[list[Tensor], list[Guard], list[Binding]]:
        """All but the clashes for which `hold` is false: tensors that moved on the tape, guards and bindings."""
        moved = [x for x, node, window in self._identities if x._node is not node or x._window is not window]
        moved += [x for x, then in self._standings if standing(x._node, recording.get() or 0) != then]
        states = [(guard, getattr(guard.owner, guard.name)) for guard in self._guards]
        guards = [guard for guard, now in states if now is not guard.value and not equal_values(now, guard.value)]
        return moved, guards, [binding for binding in self._bindings if not binding.holds()]

    def clashes(self, call: Arguments) -> list[Array]:
        """The storages that are both an argument's and captured, where that matters."""
        return [
            storage
            for (storage, _, _), changes in zip(call.regions, self._changes, strict=True)
            if storage in self._captured and (changes or self._captured[storage])
        ]
