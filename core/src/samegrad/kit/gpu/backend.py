"""The hooks of a backend whose devices run generated kernels from a queue."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from numpy.typing import NDArray

from ...contract import Call, Declined, DType, Executable, Program, Shape, hookimpl
from .compiled import CompiledProgram, compile_eager
from .device import DeviceArray, QueuedDevice
from .eager import prepare, run_eagerly
from .planning import can_plan

DeviceT = TypeVar("DeviceT", bound=QueuedDevice)


def _unary(name: str) -> Callable[..., None]:
    def kernel(self: object, x: DeviceArray, out: DeviceArray) -> None:
        run_eagerly(name, (x,), out)

    return hookimpl(kernel)


def _binary(name: str) -> Callable[..., None]:
    def kernel(self: object, x: DeviceArray, y: DeviceArray, out: DeviceArray) -> None:
        run_eagerly(name, (x, y), out)

    return hookimpl(kernel)


class QueuedBackend(Generic[DeviceT]):
    """Every hook but `devices`, which must set `_devices`. Only calls that return values to the host wait."""

    contract_version = 1

    def __init__(self) -> None:
        self._devices: list[DeviceT] = []

    add = _binary("add")
    subtract = _binary("subtract")
    multiply = _binary("multiply")
    divide = _binary("divide")
    floor_divide = _binary("floor_divide")
    remainder = _binary("remainder")
    pow = _binary("pow")
    maximum = _binary("maximum")
    minimum = _binary("minimum")
    atan2 = _binary("atan2")
    equal = _binary("equal")
    not_equal = _binary("not_equal")
    less = _binary("less")
    less_equal = _binary("less_equal")
    bitwise_and = _binary("bitwise_and")
    bitwise_or = _binary("bitwise_or")
    bitwise_xor = _binary("bitwise_xor")
    shift_left = _binary("shift_left")
    shift_right = _binary("shift_right")
    matmul = _binary("matmul")

    copy = _unary("copy")
    bitcast = _unary("bitcast")
    negative = _unary("negative")
    abs = _unary("abs")
    floor = _unary("floor")
    sqrt = _unary("sqrt")
    exp = _unary("exp")
    expm1 = _unary("expm1")
    log = _unary("log")
    log1p = _unary("log1p")
    sin = _unary("sin")
    cos = _unary("cos")
    tan = _unary("tan")
    tanh = _unary("tanh")

    @hookimpl
    def allocate(self, device: int, shape: Shape, dtype: DType) -> DeviceArray:
        return DeviceArray.allocate(self._devices[device], shape, dtype)

    @hookimpl
    def view(self, base: DeviceArray, shape: Shape, strides: tuple[int, ...], offset: int) -> DeviceArray:
        return DeviceArray(base.device, base.block, (base.form[0], shape, strides), base.offset + offset)

    @hookimpl
    def from_host(self, host: NDArray[Any], out: DeviceArray) -> None:
        out.device.write(out.block, out.offset * host.itemsize, host)

    @hookimpl
    def to_host(self, x: DeviceArray, host: NDArray[Any]) -> None:
        x.device.read(x.block, x.offset * host.itemsize, host)

    @hookimpl
    def synchronize(self, device: int) -> None:
        self._devices[device].synchronize()

    @hookimpl
    def where(self, condition: DeviceArray, x: DeviceArray, y: DeviceArray, out: DeviceArray) -> None:
        run_eagerly("where", (condition, x, y), out)

    @hookimpl
    def tanh_backward(self, grad: DeviceArray, y: DeviceArray, out: DeviceArray) -> None:
        run_eagerly("tanh_backward", (grad, y), out)

    @hookimpl
    def sum(self, x: DeviceArray, axes: tuple[int, ...], out: DeviceArray) -> None:
        run_eagerly("sum", (x,), out, (axes,))

    @hookimpl
    def max(self, x: DeviceArray, axes: tuple[int, ...], out: DeviceArray) -> None:
        run_eagerly("max", (x,), out, (axes,))

    @hookimpl
    def check_index(self, index: DeviceArray, size: int, wrap: bool, out: DeviceArray) -> None:
        run_eagerly("check_index", (index,), out, (size, wrap))

    @hookimpl
    def gather(self, x: DeviceArray, indices: tuple[DeviceArray, ...], out: DeviceArray) -> None:
        run_eagerly("gather", (x, *indices), out)

    @hookimpl
    def scatter(self, values: DeviceArray, indices: tuple[DeviceArray, ...], out: DeviceArray) -> None:
        run_eagerly("scatter", (values, *indices), out)

    @hookimpl
    def scatter_add(self, values: DeviceArray, indices: tuple[DeviceArray, ...], out: DeviceArray) -> None:
        run_eagerly("scatter_add", (values, *indices), out)

    @hookimpl
    def prepare_scatter(
        self, values: DeviceArray, indices: tuple[DeviceArray, ...], adds: bool, out: DeviceArray
    ) -> Callable[[], None]:
        return prepare("scatter_add" if adds else "scatter", (values, *indices), out)

    @hookimpl
    def nonzero(self, mask: DeviceArray, out: DeviceArray) -> None:
        run_eagerly("nonzero", (mask,), out)

    @hookimpl
    def convolution(
        self,
        x: DeviceArray,
        weight: DeviceArray,
        stride: Shape,
        dilation: Shape,
        padding: Shape,
        groups: int,
        out: DeviceArray,
    ) -> Declined | None:
        return run_eagerly("convolution", (x, weight), out, (stride, dilation, padding, groups))

    @hookimpl
    def convolution_backward_input(
        self,
        grad: DeviceArray,
        weight: DeviceArray,
        stride: Shape,
        dilation: Shape,
        padding: Shape,
        groups: int,
        out: DeviceArray,
    ) -> Declined | None:
        return run_eagerly("convolution_backward_input", (grad, weight), out, (stride, dilation, padding, groups))

    @hookimpl
    def convolution_backward_weight(
        self,
        grad: DeviceArray,
        x: DeviceArray,
        stride: Shape,
        dilation: Shape,
        padding: Shape,
        groups: int,
        out: DeviceArray,
    ) -> Declined | None:
        return run_eagerly("convolution_backward_weight", (grad, x), out, (stride, dilation, padding, groups))

    @hookimpl
    def max_pool(
        self, x: DeviceArray, kernel: Shape, stride: Shape, dilation: Shape, padding: Shape, out: DeviceArray
    ) -> Declined | None:
        return run_eagerly("max_pool", (x,), out, (kernel, stride, dilation, padding))

    @hookimpl
    def max_pool_backward(
        self,
        grad: DeviceArray,
        x: DeviceArray,
        kernel: Shape,
        stride: Shape,
        dilation: Shape,
        padding: Shape,
        out: DeviceArray,
    ) -> Declined | None:
        return run_eagerly("max_pool_backward", (grad, x), out, (kernel, stride, dilation, padding))

    @hookimpl
    def can_compile(self, device: int, call: Call) -> bool:
        return can_plan(call)

    @hookimpl
    def compile(self, device: int, program: Program) -> Executable | Declined:
        return (compile_eager if program.eager else self._compiled)(self._devices[device], program)

    def _compiled(self, device: DeviceT, program: Program) -> Executable:
        return CompiledProgram(device, program)
