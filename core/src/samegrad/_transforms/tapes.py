"""The tape that a trace leaves alive, as one differentiable primitive whose backward pass is compiled too."""

from __future__ import annotations

import copy
import functools
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .._arrays.array import Array
from .._autograd import provenance
from .._autograd.backward import pull
from .._autograd.flow import Flow, Patch, Total
from .._autograd.refill import Refill
from .._autograd.tape import Node, Tracked, next_serial
from .._autograd.tensor import Tensor, wrap

Compiler = Callable[[Callable[..., Any]], Callable[..., Any]]


class _Residual(NamedTuple):
    number: int


class Request:
    """What a backward pass asks of one call. It is one value, where a tuple would be taken apart as arguments."""

    __slots__ = ("freed", "retain", "wanted")

    def __init__(self, wanted: tuple[bool, ...], freed: frozenset[int], retain: bool) -> None:
        self.wanted = wanted
        self.freed = freed
        self.retain = retain

    def __hash__(self) -> int:
        return hash((self.wanted, self.freed))

    def __eq__(self, other: Any) -> bool:
        return (self.wanted, self.freed, self.retain) == (other.wanted, other.freed, other.retain)


_Seeds = dict[int, Any]
"""For each head that was reached, its total: a `Tensor`, a `Total`, or None for zero."""

Pulled = tuple[dict[int, Total | None], frozenset[int]]
"""The totals of the wanted sources that were reached, and the serials of the copies that are now freed."""


class Template:
    """Copies of the traced nodes without their arrays, and numbers for the *sources*, at which they begin."""

    def __init__(self, compiler: Compiler = lambda function: function) -> None:
        self.heads: list[int] = []
        self.source_count = 0
        self._copies: dict[int, tuple[Node, list[int | None]]] = {}  # by serial; a source's number n is -1 - n
        self._lines: dict[int, str] = {}  # by serial
        self._sources: dict[int, int] = {}  # by id
        self._residuals: dict[int, int] = {}
        # Without a cycle, its memory goes as soon as the compiled function does.
        self._pull_compiled = compiler(functools.partial(Template._pull_flat, weakref.proxy(self)))

    def add_head(
        self,
        head: Node,
        is_source: Callable[[Node], bool],
        on_source: Callable[[Node], None],
        on_residual: Callable[[Array], None],
    ) -> int:
        """Copy what leads to `head`, report each new source and saved array in order, and return the head's number."""

        def residual(array: Array) -> _Residual:
            if id(array) not in self._residuals:
                self._residuals[id(array)] = len(self._residuals)
                on_residual(array)
            return _Residual(self._residuals[id(array)])

        def reference(parent: Node) -> int:
            if not is_source(parent):
                pending.append(parent)
                return parent.serial
            if id(parent) not in self._sources:
                self._sources[id(parent)] = self.source_count
                self.source_count += 1
                on_source(parent)
            return -1 - self._sources[id(parent)]

        pending = [head]
        while pending:
            node = pending.pop()
            if node.serial not in self._copies:
                self._lines[node.serial] = provenance.line_of(node)
                bare = copy.copy(node)
                bare.parents, bare.saved = (), _mapped(node.saved, Array, residual)
                if isinstance(bare, Tracked):
                    bare.refill = None
                elif isinstance(bare, Called):  # a pass over the copy must not free the heads of the original
                    bare.outputs = []
                self._copies[node.serial] = (
                    bare,
                    [reference(parent) if parent else None for parent in node.parents or ()],
                )
        self.heads.append(head.serial)
        return len(self.heads) - 1

    def pull(
        self,
        residuals: Sequence[Array],
        sources: Sequence[Node | None],
        request: Request,
        seeds: _Seeds,
        begun: dict[int, Total] | None = None,
    ) -> Pulled:
        """Put the copies on the tape above `sources`, and run a backward pass over them, which adds to `begun`."""
        nodes: dict[int | None, Node] = {-1 - at: _Through((source,), ()) for at, source in enumerate(sources)}
        for serial in sorted(self._copies):
            bare, parents = self._copies[serial]
            node = nodes[serial] = copy.copy(bare)
            node.parents = None if serial in request.freed else tuple(map(nodes.get, parents))
            node.saved = _mapped(bare.saved, _Residual, lambda residual: residuals[residual.number])
            provenance.note(self._lines[serial])
            node.serial = next_serial()
        provenance.note("")
        residuals = ()  # each can then go as soon as the pass is done with it
        targets = {nodes[-1 - at]: at for at, wants in enumerate(request.wanted) if wants}
        heads = [(nodes[self.heads[number]], cotangent) for number, cotangent in seeds.items()]
        heads += [(nodes[-1 - at], total) for at, total in (begun or {}).items()]
        totals = {targets[node]: total for node, total in pull(heads, targets, retain=request.retain).items()}
        return totals, frozenset([serial for serial in self._copies if nodes[serial].parents is None])

    def pull_compiled(self, residuals: Sequence[Array], request: Request, seeds: _Seeds) -> Pulled:
        """`pull`, for a pass that is not recorded."""
        flat, freed = self._pull_compiled(list(map(wrap, residuals)), request, seeds)
        totals: dict[int, Total | None] = dict.fromkeys(flat)
        for at, pulled in flat.items():
            if pulled is not None:
                spec, part, patches = pulled
                total = totals[at] = Total(spec, part)
                for window, indices, values in patches:
                    total.add_patch(Patch(window, tuple([index._array for index in indices]), values))
        return totals, freed

    def is_spent(self, freed: frozenset[int]) -> bool:
        return len(freed) == len(self._copies)

    def _pull_flat(
        self, residuals: list[Tensor], request: Request, seeds: _Seeds
    ) -> tuple[dict[int, Any], frozenset[int]]:
        """`pull`, from and to trees of tensors. Patches stay patches, so a look-up still costs what it touches."""
        totals, freed = self.pull([x._array for x in residuals], [None] * len(request.wanted), request, seeds)
        flat: dict[int, Any] = dict.fromkeys(totals)
        for at, total in totals.items():
            if total is not None and total.part is not None:
                flat[at] = total.spec, total.dense(), []
            elif total is not None:
                patches = [(window, list(map(wrap, rows)), values) for window, rows, values in total.take_patches()]
                flat[at] = total.spec, None, patches
        return flat, freed


class Called(Node):
    """One call. Its parents are the sources, and it saves the residuals."""

    __slots__ = ("freed", "outputs", "template")

    def __init__(self, template: Template, sources: tuple[Node | None, ...], residuals: list[Array]) -> None:
        super().__init__(sources or (None,), residuals)  # without parents it would pass for the end of a tape
        self.template = template
        self.freed: frozenset[int] = frozenset()
        self.outputs: list[weakref.ref[Output]] = []

    def output(self, number: int, refill: Refill | None) -> Output:
        """A node for the head of that number."""
        output = Output(self, number, refill)
        self.outputs.append(weakref.ref(output))
        return output

    def backward(self, total: Any, parents: tuple[Node | None, ...], flow: Flow) -> bool:
        request = Request(tuple([parent in flow.needed for parent in parents]), self.freed, flow.retain)
        totals, self.freed = self._pull(dict(sorted(total.items())), request, parents, flow)
        for at, pulled in sorted(totals.items()):
            flow.reach(parents[at]) if pulled is None else flow.hand_over(parents[at], pulled)
        for ref in self.outputs:  # a head is freed too if the pass went through it inside the call
            output = ref()
            if output is not None and self.template.heads[output.number] in self.freed:
                output.parents = output.saved = None
        return not self.template.is_spent(self.freed)

    def _pull(self, seeds: _Seeds, request: Request, parents: tuple[Node | None, ...], flow: Flow) -> Pulled:
        seeds = {number: total and total.dense() for number, total in seeds.items()}
        if flow.recorded:
            return self.template.pull(self.saved, parents, request, seeds)
        return self.template.pull_compiled(self.saved, request, seeds)


class Output(Tracked):
    """One head of a call, which may have several such nodes. The call's total is a dict of the totals of its heads."""

    __slots__ = ("__weakref__", "number")

    def __init__(self, call: Node, number: int, refill: Refill | None) -> None:
        super().__init__((call,), ())
        self.number = number
        self.refill = refill

    def backward(self, total: Tensor | Total, parents: tuple[Node | None, ...], flow: Flow) -> None:
        gathered, total = self._gathered(parents[0], flow), flow.as_total(total)
        if gathered.get(self.number) is None:
            gathered[self.number] = total
        else:
            gathered[self.number].add(total.dense())

    def backward_zero(self, parents: tuple[Node | None, ...], flow: Flow) -> None:
        self._gathered(parents[0], flow).setdefault(self.number, None)

    @staticmethod
    def _gathered(call: Node | None, flow: Flow) -> Any:
        totals: dict[Any, Any] = flow.totals
        return totals.setdefault(call, {})


class _Through(Node):
    """Stands for a source, so that a pass can end there."""

    __slots__ = ()

    def backward(self, total: Tensor | Total, parents: tuple[Node | None, ...], flow: Flow) -> None:
        flow.hand_over(parents[0], flow.as_total(total))


def _mapped(saved: Any, kind: type, change: Callable[[Any], Any]) -> Any:
    if type(saved) is kind:
        return change(saved)
    if type(saved) in (list, tuple):
        return type(saved)([_mapped(item, kind, change) for item in saved])
    return saved
