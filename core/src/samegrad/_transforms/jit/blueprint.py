"""How to make again, on each call, the objects that a traced function left behind: tensors, views, leaves, tapes."""

from __future__ import annotations

import copy
import weakref
from collections.abc import Callable
from typing import Any

from ..._arrays import dispatch
from ..._arrays.array import Array
from ..._arrays.writes import WriteFlag, snapshot, watch
from ..._autograd import views
from ..._autograd.mutation import note_written
from ..._autograd.tape import Leaf, Node
from ..._autograd.tensor import Tensor, Window, wrap
from ..._compiler.tracing import Tracer
from ...contract import Buffer, Role
from ..tapes import Called, Compiler, Template
from .arguments import Arguments
from .stand_ins import Found, StandIns, span_node, span_start


class Frame:
    """One call under way. `storages` and `starts` say where each buffer lies, by its slot."""

    __slots__ = ("call", "objects", "shells", "slot_of", "starts", "storages")

    call: Arguments
    objects: list[Any]
    shells: dict[int, Tensor]
    slot_of: dict[Buffer, int]
    starts: list[int]
    storages: list[Array]


Maker = Callable[[Frame], Any]


class Blueprint:
    """A table of objects. Some are constants, some are looked up before the kernels run, and the rest made after."""

    def __init__(self) -> None:
        self.objects: list[Any] = []
        self.before: list[tuple[int, Maker]] = []
        self.after: list[tuple[int, Maker]] = []
        self.links: list[Callable[[Frame], None]] = []

    def begin(self, frame: Frame) -> None:
        objects = frame.objects = self.objects.copy()
        for index, look_up in self.before:
            objects[index] = look_up(frame)

    def finish(self, frame: Frame) -> None:
        objects = frame.objects
        for index, make in self.after:
            objects[index] = make(frame)
        for link in self.links:
            link(frame)


class Draftsman:
    """Fills a blueprint from the objects of a trace, and holds none of them.

    It tells them apart by id, which is safe because all that it is shown were alive when the function returned.
    """

    def __init__(self, tracer: Tracer, stand_ins: StandIns, compiler: Compiler) -> None:
        self.blueprint = Blueprint()
        self.results: dict[Buffer, None] = {}
        self._tracer = tracer
        self._start = stand_ins.start
        self._compiler = compiler
        self._indices: dict[int, int] = {}
        self._look_ups: dict[int, Maker] = {}
        self._spans: dict[int, int] = {}  # the argument's number, by the id of the root of a view's proxy
        self._template: Template | None = None
        self._sources: list[int] = []
        self._residuals: list[Maker] = []
        self._heads: list[tuple[int, int, Any]] = []
        for number, x in enumerate(stand_ins.tensors):
            self._look_ups[id(x)] = _argument(number)
        for found in stand_ins.found.values():
            self._note(found, is_argument=id(found.tensor) in self._look_ups)

    def index_of(self, thing: Any) -> int:
        """The place of any object in the table."""
        index = self._indices.get(id(thing))
        if index is not None:
            return index
        index = len(self.blueprint.objects)
        self.blueprint.objects.append(None)
        if not isinstance(thing, Tensor | Node | WriteFlag):
            self.blueprint.objects[index] = thing
            return index
        self._indices[id(thing)] = index
        if id(thing) in self._look_ups:
            self.blueprint.before.append((index, self._look_ups[id(thing)]))
        elif isinstance(thing, Tensor) and thing._array in self._tracer.made:
            self._draw_tensor(thing, index)
        elif isinstance(thing, Leaf) and self._tracer.is_new(thing):
            self._draw_leaf(thing, index)
        elif isinstance(thing, WriteFlag) and self._tracer.is_new(thing):
            array, raised = self._array(thing.array), thing.raised
            self.blueprint.after.append((index, lambda frame: WriteFlag(array(frame), raised)))
        elif isinstance(thing, Node) and not self._is_source(thing):
            self._draw_head(thing, index)
        else:  # from outside, or a node at which the tape ends
            self.blueprint.objects[index] = thing
        return index

    def look_up(self, find: Maker) -> int:
        """The place of an object that each call finds before its kernels run."""
        index = self.index_of(None)
        self.blueprint.before.append((index, find))
        return index

    def place_on_tape(self, x: Tensor) -> None:
        """Give `x` on each call the node and the window that it has now."""
        index, node = self.index_of(x), self.index_of(x._node)
        window = x._window and self._window(x._window)

        def link(frame: Frame) -> None:
            tensor, found = frame.objects[index], frame.objects[node]
            tensor._node, tensor._window = found, window and window(frame)
            if found is not None and found.parents:
                watch(tensor._array, tensor)
                note_written(tensor)

        self.blueprint.links.append(link)

    def keep_alive(self, x: Tensor) -> int | None:
        """Where a tensor that the function stored away must get its values from, if it needs any."""
        if id(x) in self._spans:
            return None
        if id(x) not in self._look_ups:
            return self.index_of(x)
        argument, index = self.index_of(x), self.index_of(None)

        def link(frame: Frame) -> None:
            view, shell = views.view(frame.objects[argument], lambda layout: layout), frame.shells[index]
            shell._array, shell._node, shell._window = view._array, None, view._window

        self.blueprint.links.append(link)
        return index

    def complete(self) -> Blueprint:
        template, sources, residuals, heads = self._template, self._sources, self._residuals, self._heads

        def link(frame: Frame) -> None:
            assert template is not None
            objects = frame.objects
            call = Called(
                template, tuple([objects[at] for at in sources]), [snapshot(make(frame)) for make in residuals]
            )
            for index, number, refill in heads:
                objects[index] = call.output(number, refill and copy.copy(refill))

        if template is not None:
            self.blueprint.links.insert(0, link)
        return self.blueprint

    def _note(self, found: Found, is_argument: bool) -> None:
        tensor, node, _, number = found
        if number is not None and not is_argument:
            self._spans[id(tensor)] = number
        if node is None:
            return
        if number is None:
            self._look_ups[id(node)] = lambda frame: tensor._node
        elif not is_argument:
            self._look_ups[id(node)] = lambda frame: span_node(frame.call.tensors[number])
        else:
            self._look_ups[id(node)] = lambda frame: frame.call.tensors[number]._node
            if isinstance(node, Leaf):
                self._look_ups[id(node.flag)] = lambda frame: frame.call.tensors[number]._node.flag  # type: ignore[union-attr]

    def _is_source(self, node: Node) -> bool:
        return not node.parents or node.serial < self._start

    def _draw_tensor(self, x: Tensor, index: int) -> None:
        array = self._array(x._array)

        def make(frame: Frame) -> Tensor:
            tensor = frame.shells.get(index)
            if tensor is None:
                return wrap(array(frame))
            tensor._array = array(frame)
            return tensor

        self.blueprint.after.append((index, make))
        if x._node is not None or x._window is not None:
            self.place_on_tape(x)

    def _draw_leaf(self, leaf: Leaf, index: int) -> None:
        grad, req, raised = self.index_of(leaf.grad), leaf.req, leaf.flag.raised
        self.blueprint.after.append((index, lambda frame: Leaf(req, frame.objects[grad], raised)))

    def _draw_head(self, node: Node, index: int) -> None:
        self._template = self._template or Template(self._compiler)
        sources: list[Node] = []
        number = self._template.add_head(
            node, self._is_source, sources.append, lambda array: self._residuals.append(self._array(array))
        )
        self._heads.append((index, number, node.refill))
        first = len(self._sources)
        self._sources += [0] * len(sources)  # drawing a source can come back here
        for at, source in enumerate(sources, first):
            self._sources[at] = self.index_of(source)

    def _array(self, x: Array) -> Maker:
        buffer, layout, whole = self._tracer.buffer_of(x.storage), x.layout, x.base is None
        if buffer.role is Role.TEMPORARY:
            self.results[buffer] = None
            if whole:
                return lambda frame: frame.storages[frame.slot_of[buffer]]

        def make(frame: Frame) -> Array:
            slot = frame.slot_of[buffer]
            return dispatch.view(frame.storages[slot], layout.shifted(frame.starts[slot]))

        return make

    def _window(self, window: Window) -> Maker:
        number, layout = self._spans.get(id(window.root)), window.layout
        root_index = None if number is not None else self.index_of(window.root)
        via = [(self.index_of(between), at) for ref, at in window.via if (between := ref()) is not None]

        def make(frame: Frame) -> Window:
            if number is None:
                root, start = frame.objects[root_index], 0  # type: ignore[index]
            else:
                root, start = span_start(frame.call.tensors[number])
            steps = [(weakref.ref(frame.objects[index]), at.shifted(start)) for index, at in via]
            return Window(root, layout.shifted(start), tuple(steps))

        return make


def _argument(number: int) -> Maker:
    return lambda frame: frame.call.tensors[number]
