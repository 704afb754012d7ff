"""A forward pass, and the backward pass that may follow it."""

from collections.abc import Mapping, Sequence

import samegrad as sg

from ..._arrays.writes import snapshot
from ..._autograd.tensor import wrap
from .._errors import MXNetValueError
from .._requests import Request
from .running import Inputs, Runner


class Pass:
    """One run of a graph. `requests` has the position of each variable that asks for a gradient.

    Inference leaves no tape. If a backward pass follows after all, it runs again on the values that it had.
    """

    def __init__(
        self, runner: Runner, inputs: Inputs, requests: Mapping[int, Request], training: bool, device: sg.Device
    ) -> None:
        self._runner, self._requests, self._training, self._device = runner, requests, training, device
        self._heads: list[sg.Tensor] = []
        if requests and training:
            self._record(inputs)
            self.outputs = [head.detach().copy() for head in self._heads[: len(runner.graph.heads)]]
            return
        if requests:
            # A snapshot costs a copy only if its tensor is written while this pass is the latest.
            kept = {id(x): wrap(snapshot(x._array)) for x in inputs if x is not None}
            self._inputs = [kept.get(id(x)) for x in inputs]
            self._random_state = sg.random.get_state()
        with sg.pause():
            self.outputs = runner(inputs, training, device, recorded=False)
        self._drew = bool(requests) and sg.random.get_state() != self._random_state

    def backward(self, head_gradients: Sequence[sg.Tensor | None]) -> None:
        """Heads beyond those that are given a gradient take ones."""
        if len(head_gradients) > len(self.outputs):
            raise MXNetValueError(f"there are {len(self.outputs)} outputs but {len(head_gradients)} head gradients")
        if not self._requests:
            return
        if not self._heads:
            self._repeat()
        gradients = [None if x is None else x.to_device(self._device) for x in head_gradients]
        sg.backward(self._heads, gradients + [None] * (len(self._heads) - len(gradients)), retain_graph=True)

    def _repeat(self) -> None:
        if not self._drew:
            return self._record(self._inputs)
        present = sg.random.get_state()
        try:
            sg.random.set_state(self._random_state)
            return self._record(self._inputs)
        finally:
            sg.random.set_state(present)

    def _record(self, inputs: Inputs) -> None:
        tensors = [None if x is None else x.detach() for x in inputs]
        # One array with one buffer is one leaf, however often it is bound.
        leaves: dict[tuple[int, int], sg.Tensor] = {}
        for at, (grad_req, buffer) in self._requests.items():
            x, key = tensors[at], (id(inputs[at]), id(buffer))
            assert x is not None
            if key not in leaves:
                x.attach_grad(grad_req, buffer=buffer)
            tensors[at] = leaves.setdefault(key, x)
        with sg.record():
            heads = self._runner(tensors, self._training, self._device, recorded=True)
            # An argument that reaches the heads only as an integer has a gradient too, of zero.
            self._heads = heads + [sg.stop_gradient(leaf[None][:0]) for leaf in leaves.values()]
