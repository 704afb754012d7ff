"""The array of `mx.np`."""

import operator as python
from collections.abc import Callable
from typing import Any, NoReturn, Self

import numpy as np

from samegrad import Tensor

from .._array import NDArray
from .._errors import translating
from .._unsupported import unsupported
from ..ndarray._arithmetic import reflected
from ..ndarray._methods import FLUENT
from . import _creation, _elementwise, _reductions, _shapes  # noqa: F401 - each registers its functions
from ._lifting import FUNCTIONS


class ndarray(NDArray):  # noqa: N801
    """An `NDArray` that behaves like NumPy's arrays: it may have no axes, and comparisons give bool.

    >>> mx.np.array([[1, 2], [3, 4]]).sum()
    array(10.)
    """

    __slots__ = ()
    __module__ = "samegrad.mxnet.numpy"

    @property
    def dtype(self) -> Any:
        return self._tensor.dtype

    @property
    def itemsize(self) -> int:
        return self._tensor.itemsize

    @property
    def nbytes(self) -> int:
        return self._tensor.nbytes

    as_in_ctx = NDArray.as_in_context
    device, to_device = NDArray.context, NDArray.as_in_context  # their names in MXNet 2

    def item(self, *index: Any) -> Any:
        return self.asnumpy().item(*index)

    def tolist(self) -> Any:
        return self.asnumpy().tolist()

    def reshape(self, *shape: Any, order: str = "C") -> Any:
        return FUNCTIONS["reshape"](self, shape[0] if len(shape) == 1 else shape, order)

    def transpose(self, *axes: Any) -> Any:
        return FUNCTIONS["transpose"](self, axes[0] if len(axes) == 1 else axes or None)

    def clip(self, min: Any = None, max: Any = None, out: Any = None) -> Any:
        return FUNCTIONS["clip"](self, min, max, out)

    def _selected(self, part: Tensor) -> Self:
        return self._like(part)

    def __index__(self) -> int:
        return python.index(self._tensor)

    def __repr__(self) -> str:
        values = self.asnumpy()
        facts = [np.array2string(values, separator=", ", prefix="array(")]
        facts += [f"shape={self.shape}"] * (not self.size and self.shape != (0,))
        facts += [f"dtype={self.dtype}"] * (self.dtype not in (np.float32, np.bool_))
        facts += [f"ctx={self.context}"] * (self.context.device_type == "gpu")
        return f"array({', '.join(facts)})"

    def __str__(self) -> str:
        return str(self.asnumpy()) + (f" @{self.context}" if self.context.device_type == "gpu" and self.ndim else "")

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else str(self)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **keywords: Any) -> Any:
        if method == "__call__" and ufunc.__name__ in FUNCTIONS and not keywords:
            return FUNCTIONS[ufunc.__name__](*operands)
        if any(isinstance(x, NDArray) for x in keywords.get("out", ())):
            raise unsupported(f"numpy.{ufunc.__name__} with an array of mx.np as its out")
        return getattr(ufunc, method)(*_on_host(operands), **keywords)

    def __array_function__(self, function: Callable[..., Any], types: Any, arguments: Any, keywords: Any) -> Any:
        if function.__module__ == "numpy" and function.__name__ in FUNCTIONS:
            return FUNCTIONS[function.__name__](*arguments, **keywords)
        return function(*_on_host(arguments), **{key: _on_host(x) for key, x in keywords.items()})


def _on_host(x: Any) -> Any:
    """A copy that is read-only, since a write to it would be lost."""
    if not isinstance(x, NDArray):
        return type(x)(map(_on_host, x)) if type(x) in (list, tuple) else x
    values = x.asnumpy()
    values.flags.writeable = False
    return values


def _in_place(symbol: str) -> Callable[[ndarray, Any], ndarray]:
    @translating
    def update(x: ndarray, y: Any) -> ndarray:
        getattr(python, f"i{symbol}")(x._tensor, y._tensor if isinstance(y, NDArray) else y)
        return x

    return update


def _hidden(name: str) -> property:
    def refuse(x: ndarray) -> NoReturn:
        raise AttributeError(f"an array of mx.np has no method {name}; use a function of mx.np or mx.npx")

    return property(refuse)


_METHODS = """
    all any argmax argmin argsort broadcast_to cumprod cumsum diagonal dot max mean min nonzero prod ravel repeat round
    sort squeeze std sum swapaxes take trace var
"""
_ARITHMETIC = {"add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide", "floordiv": "floor_divide"}
_ARITHMETIC |= {"mod": "mod", "pow": "power", "matmul": "matmul", "lshift": "left_shift", "rshift": "right_shift"}
_ARITHMETIC |= {name: f"bitwise_{name}" for name in ("and", "or", "xor")}
_OTHERS = {"eq": "equal", "ne": "not_equal", "lt": "less", "le": "less_equal", "gt": "greater", "ge": "greater_equal"}
_OTHERS |= {"neg": "negative", "pos": "positive", "abs": "abs", "invert": "invert"}

_MEMBERS = {
    **{name: _hidden(name) for name in (*FLUENT, "expand_dims") if name not in vars(ndarray)},
    **{name: FUNCTIONS[name] for name in _METHODS.split()},
    **{f"__{symbol}__": FUNCTIONS[name] for symbol, name in (_ARITHMETIC | _OTHERS).items()},
    **{f"__r{symbol}__": reflected(FUNCTIONS[name]) for symbol, name in _ARITHMETIC.items()},
    **{f"__i{symbol}__": _in_place(symbol) for symbol in _ARITHMETIC},
    "flatten": FUNCTIONS["ravel"],
    "T": property(FUNCTIONS["transpose"]),
}
for _name, _member in _MEMBERS.items():
    setattr(ndarray, _name, _member)
NDArray._flavours["np"] = ndarray
