"""Eager layer normalization as a fused program, since each launch from Python costs more than most of them run."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

from samegrad.contract import Buffer, Call, Layout, Program, Role, View
from samegrad.kit.gpu.device import DeviceArray, Form, QueuedDevice, layout_of
from samegrad.kit.gpu.schedule import Schedule
from samegrad.kit.views import filled_like, temporary


class _Calls(list[Call]):
    def apply(self, kernel: str, *inputs: View | float, out: View | None = None) -> View:
        """An elementwise kernel. The first input is a view with the whole shape, and the others are broadcast to it."""
        first = inputs[0]
        assert isinstance(first, View)
        out = out or temporary(first.buffer.dtype, first.layout.shape)
        self.append(Call(kernel, tuple(_broadcast(x, first) for x in inputs), out))
        return out

    def sum(self, x: View, axis: int, out: View | None = None) -> View:
        shape = tuple(1 if n == axis else length for n, length in enumerate(x.layout.shape))
        out = out or temporary(x.buffer.dtype, shape)
        self.append(Call("sum", (x,), _shaped(out, shape), ((axis,),)))
        return out

    def row_means(self, x: View, out: View | None = None) -> View:
        return self.apply("divide", self.sum(x, 1), float(x.layout.shape[1]), out=out)


_Formula: TypeAlias = Callable[[_Calls, Sequence[View], float], None]


def forward(calls: _Calls, views: Sequence[View], eps: float) -> None:
    """The `layer_norm` hook."""
    x, weight, bias, out, mean, scale = views
    calls.row_means(x, mean)
    centred = calls.apply("subtract", x, mean)
    deviation = calls.apply("sqrt", calls.apply("add", calls.row_means(calls.apply("multiply", centred, centred)), eps))
    calls.apply("divide", filled_like(deviation, 1.0), deviation, out=scale)
    # Subtracting again is cheaper than storing the differences.
    normal = calls.apply("multiply", calls.apply("subtract", x, mean), scale)
    calls.apply("add", calls.apply("multiply", normal, weight), bias, out=out)


def backward(calls: _Calls, views: Sequence[View], _: float) -> None:
    """The `layer_norm_backward` hook."""
    grad, x, weight, mean, scale, grad_x, grad_weight, grad_bias = views

    def normal() -> View:
        return calls.apply("multiply", calls.apply("subtract", x, mean), scale)

    calls.sum(calls.apply("multiply", grad, normal()), 0, grad_weight)
    calls.sum(grad, 0, grad_bias)
    inner = calls.apply("multiply", grad, weight)
    inner_mean, product_mean = calls.row_means(inner), calls.row_means(calls.apply("multiply", inner, normal()))
    centred = calls.apply("subtract", calls.apply("multiply", grad, weight), inner_mean)
    rest = calls.apply("subtract", centred, calls.apply("multiply", normal(), product_mean))
    calls.apply("multiply", rest, scale, out=grad_x)


def run(formula: _Formula, arrays: Sequence[DeviceArray], eps: float = 0.0) -> None:
    """Queue `forward` or `backward` on the arrays of the hook, in its order."""
    schedule = _schedule(arrays[0].device, formula, tuple([x.form for x in arrays]), eps)
    schedule.run(arrays, schedule.workspace())


@functools.lru_cache(maxsize=256)
def _schedule(device: QueuedDevice, formula: _Formula, forms: tuple[Form, ...], eps: float) -> Schedule:
    views, calls = [View(Buffer(form[0], math.prod(form[1]), Role.RESULT), layout_of(form)) for form in forms], _Calls()
    formula(calls, views, eps)
    return device.schedule(Program(tuple(view.buffer for view in views), tuple(calls)), general=False)


def _broadcast(x: View | float, like: View) -> View:
    return _shaped(x, like.layout.shape) if isinstance(x, View) else filled_like(like, x)


def _shaped(x: View, shape: tuple[int, ...]) -> View:
    own = [0 if length == 1 else stride for length, stride in zip(x.layout.shape, x.layout.strides, strict=True)]
    return View(x.buffer, Layout(shape, (*[0] * (len(shape) - len(own)), *own), x.layout.offset))
