"""`checkpoint`: compute again in the backward pass what the forward pass would have kept."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from .._arrays.monitors import logged_by, logs
from .._autograd import views
from .._autograd.mutation import collecting_written_roots
from .._autograd.tape import next_serial, recording
from .._autograd.tensor import Tensor
from .._compiler.recipe import KernelLog
from . import trees
from .segments import Segment, is_inside
from .wrappers import Wrapper

P = ParamSpec("P")
R = TypeVar("R")


def checkpoint(fun: Callable[P, R]) -> Callable[P, R]:
    """A function or module that keeps only its inputs for the backward pass, which computes the rest again.

    The Python code runs once and only its kernels are repeated, on the values that they read the first time. So the
    random bits and the mode are the same, and what it updates in place is updated once.

    >>> w = sg.asarray(3.0)
    >>> w.attach_grad()
    >>> block = sg.checkpoint(lambda x: (w * x) ** 2)
    >>> with sg.record():
    ...     y = block(sg.asarray(2.0))
    >>> y.backward()
    >>> w.grad.item()
    24.0
    """
    return _Checkpointed(fun, checkpoint)


checkpoint.__module__ = "samegrad"  # a pickle must name only what is public


class _Checkpointed(Wrapper):
    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        if recording.get() is None:
            return self._function(*arguments, **keywords)
        start, log = next_serial(), KernelLog()
        with logged_by(*logs.get(), log), collecting_written_roots() as written:
            result = self._function(*arguments, **keywords)
        # Any other tensor that outlives the call keeps its own nodes, and so gets the right gradient at the old cost.
        leaves: list[Any] = [ref() for ref in written]
        trees.flatten(result, leaves)
        found = [views.locate(x, strict=False)[0] for x in leaves if isinstance(x, Tensor)]
        roots = [(root, root._node) for root in found if root._node is not None and is_inside(root._node, start)]
        heads = list({node: None for _, node in roots})
        if heads:
            segment, sources, kept = Segment.cut(heads, start, log)
            outputs = dict(zip(heads, segment.placed(sources, kept), strict=True))
            for root, node in roots:
                root._node, outputs[node].refill = outputs[node], node.refill
        return result
