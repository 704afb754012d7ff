"""The hooks of convolution and pooling. Without a C compiler they decline, and core uses NumPy's products."""

from samegrad.contract import Array, Call, Declined, Shape, hookimpl
from samegrad.contract.optional import WINDOW_KERNELS

from .eager.launching import launch_call

_MOST_AXES = 5  # the batch, the channels and three of space


class WindowKernels:
    @hookimpl
    def convolution(
        self, x: Array, weight: Array, stride: Shape, dilation: Shape, padding: Shape, groups: int, out: Array
    ) -> Declined | None:
        return _run("convolution", (x, weight, out), stride, dilation, padding, groups)

    @hookimpl
    def convolution_backward_input(
        self, grad: Array, weight: Array, stride: Shape, dilation: Shape, padding: Shape, groups: int, out: Array
    ) -> Declined | None:
        return _run("convolution_backward_input", (grad, weight, out), stride, dilation, padding, groups)

    @hookimpl
    def convolution_backward_weight(
        self, grad: Array, x: Array, stride: Shape, dilation: Shape, padding: Shape, groups: int, out: Array
    ) -> Declined | None:
        return _run("convolution_backward_weight", (grad, x, out), stride, dilation, padding, groups)

    @hookimpl
    def max_pool(
        self, x: Array, kernel: Shape, stride: Shape, dilation: Shape, padding: Shape, out: Array
    ) -> Declined | None:
        return _run("max_pool", (x, out), kernel, stride, dilation, padding)

    @hookimpl
    def max_pool_backward(
        self, grad: Array, x: Array, kernel: Shape, stride: Shape, dilation: Shape, padding: Shape, out: Array
    ) -> Declined | None:
        return _run("max_pool_backward", (grad, x, out), kernel, stride, dilation, padding)

    @hookimpl
    def can_compile(self, device: int, call: Call) -> bool:
        return call.kernel in WINDOW_KERNELS and len(call.out.layout.shape) <= _MOST_AXES


def _run(kernel: str, arrays: tuple[Array, ...], *parameters: Shape | int) -> Declined | None:
    return None if arrays[0].ndim <= _MOST_AXES and launch_call(kernel, arrays, *parameters) else NotImplemented
