"""The tensors that a traced function sees: proxies for its free arguments, and the others as they are."""

from collections import Counter
from typing import Any, NamedTuple

from ..._arrays import dispatch
from ..._arrays.array import Array, spec_of
from ..._arrays.writes import watch
from ..._autograd import views
from ..._autograd.flow import Flow, Total
from ..._autograd.tape import Leaf, Node, next_serial
from ..._autograd.tensor import Tensor, Window, wrap
from ..._compiler.origins import untraceable
from ..._compiler.tracing import Tracer
from ...contract import Layout, Role
from .. import trees
from .arguments import Arguments


class Pin(BaseException):
    """No proxy can stand for the arguments on these storages: trace again with the tensors themselves.

    It is no `Exception`, so that it passes through the handlers of the user's function.
    """

    def __init__(self, *storages: Array) -> None:
        self.storages = storages


class Found(NamedTuple):
    """A tensor and its place on the tape when the trace first saw it. `number` is that of its argument, for a proxy."""

    tensor: Tensor
    node: Node | None
    window: Window | None
    number: int | None

    @property
    def changed(self) -> bool:
        return self.tensor._node is not self.node or self.tensor._window is not self.window


class StandIns:
    """A `TapeObserver`. The proxy of a view has a root of its own, which is just the stretch that the view spans."""

    def __init__(self, call: Arguments, tracer: Tracer) -> None:
        self._call = call
        self._tracer = tracer
        self._sharers = Counter(call.region_of)
        self.found: dict[int, Found] = {}
        self.storages = [
            tracer.storage(spec_of(storage.spec.device, storage.spec.dtype, (size,)), Role.ARGUMENT)
            for storage, _, size in call.regions
        ]
        self.tensors = [
            x if region is None else self._proxy(x, region)
            for x, region in zip(call.tensors, call.region_of, strict=True)
        ]
        for number, (x, proxy) in enumerate(zip(call.tensors, self.tensors, strict=True)):
            if proxy is not x and isinstance(x._node, Leaf):
                proxy._node = Leaf(x._node.req, self.tensors[call.number_of(x._node.grad)], x._node.flag.raised)
                proxy._node.serial = x._node.serial
            if proxy is not x:
                for each in (proxy,) if proxy._window is None else (proxy, proxy._window.root):
                    self.found[id(each)] = Found(each, each._node, each._window, number)
        self.start = next_serial()

    def arguments(self) -> Any:
        """The call's tree of arguments, with the proxies in it. Call it once the tracer is active."""
        for found in self.found.values():
            _follow_writes(found.tensor)
        call = self._call
        leaves = [self.tensors[call.number_of(leaf)] if isinstance(leaf, Tensor) else leaf for leaf in call.leaves]
        return trees.unflatten(call.structure, iter(leaves))

    def meet(self, tensor: Tensor) -> None:
        array = tensor._array
        if id(tensor) not in self.found and array not in self._tracer.made:
            notes = array.storage.notes
            if notes is None or notes.literal is None:
                self.found[id(tensor)] = Found(tensor, tensor._node, tensor._window, None)
                if self._tracer.buffer_of(array.storage) in self._tracer.written:
                    tensor._before_write()  # it went through an alias, or this root would have been met
                _follow_writes(tensor)

    def rewire(self, root: Tensor) -> None:
        found = self.found.get(id(root))
        number = None if found is None else found.number
        if number is not None:
            x = self._call.tensors[number]
            if x._window is not None or self._sharers[self._call.region_of[number]] > 1:
                raise Pin(x._array.storage)

    def refusal(self, node: Node) -> BaseException:
        for found in self.found.values():
            if found.node is node and found.number is not None and self._call.tensors[found.number]._window:
                return Pin(self._call.tensors[found.number]._array.storage)
        return untraceable(
            "runs a backward pass into operations that were recorded before the jit function was called",
            "compute them inside it, .detach() their result, or run the backward pass outside",
        )

    def check_changes(self) -> None:
        """Raise `Pin` if a proxy has changed its place on the tape in a way that its argument cannot follow."""
        for found in self.found.values():
            if found.changed:
                self.rewire(found.tensor)

    def restore(self) -> None:
        """Undo what the trace did to tensors from outside."""
        for tensor, node, window, number in self.found.values():
            if number is None:
                tensor._node, tensor._window = node, window

    def _proxy(self, x: Tensor, region: int) -> Tensor:
        layout = x._array.layout.shifted(-self._call.regions[region][1])
        proxy = self._over(region, layout, x._node)
        if x._window is not None:
            start, stop = layout.extent
            root = self._over(region, Layout((stop - start,), (1,), start), span_node(x))
            proxy._window = Window(root, layout.shifted(-start))
        return proxy

    def _over(self, region: int, layout: Layout, node: Node | None) -> Tensor:
        array = dispatch.view(self.storages[region], layout)
        self._tracer.made.add(array)
        return wrap(array, node)


class _Span(views.Read):
    """It serves every use of a view in one call, so the pass of one head must not free it for the others."""

    __slots__ = ()

    def backward(self, total: Tensor | Total, parents: tuple[Node | None, ...], flow: Flow) -> bool:
        super().backward(total, parents, flow)
        return True


def span_start(view: Tensor) -> tuple[Tensor, int]:
    """The dense root of a view, and where in it the stretch begins that the view spans."""
    root, _ = views.locate(view)
    return root, view._array.layout.extent[0] - root._array.layout.offset


def span_node(view: Tensor) -> Node | None:
    """A node for that stretch."""
    node, spec, _ = views.source(view, 0)
    start, stop = view._array.layout.extent
    return node and _Span(node, spec, Layout((stop - start,), (1,), span_start(view)[1]))


def _follow_writes(tensor: Tensor) -> None:
    """Outside the trace it may be watching its storage, for writes through an alias."""
    if tensor._node is not None and tensor._node.parents:
        watch(tensor._array, tensor)
