"""Give the tensor its operators and methods. `_autograd.signatures` declares them for type checkers."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._autograd import requests
from .._autograd.backward import backward as backward_from
from .._autograd.tensor import Tensor
from ..contract.errors import InvalidValueError
from . import (
    arithmetic,
    complex_parts,
    conversion,
    copying,
    data_types,
    exchange,
    indexing,
    logic,
    manipulation,
    numpy_methods,
    products,
    reductions,
    repetition,
    sorting,
)
from .in_place import in_place
from .operands import is_scalar

Binary = Callable[[Any, Any], Tensor]


def backward(x: Tensor, out_grad: Tensor | None = None, retain_graph: bool = False) -> None:
    """Commit this tensor's gradient to every leaf that it was computed from. See `samegrad.backward`."""
    backward_from([x], [out_grad], retain_graph)


def zero_grad(x: Tensor) -> None:
    """Zero `.grad` in place, if there is one."""
    requests.zero_grads([x])


def _transposed_matrix(x: Tensor) -> Tensor:
    """A view of a matrix with its axes swapped."""
    if x.ndim > 2:
        raise InvalidValueError(f".T is for matrices, and this has shape {x.shape}; use .mT or .transpose()")
    return numpy_methods.transpose(x)


def _rows(x: Tensor) -> Iterator[Tensor]:
    return (indexing.getitem(x, at) for at in range(len(x)))


def _reflected(function: Binary) -> Binary:
    return lambda x, y: function(y, x)


def _equality(function: Binary) -> Callable[[Tensor, Any], Any]:
    def compare(x: Tensor, y: Any) -> Any:
        return function(x, y) if isinstance(y, Tensor | np.ndarray | list | tuple) or is_scalar(y) else NotImplemented

    return compare


_OPERATORS: dict[str, tuple[Binary, str | None]] = {
    "add": (arithmetic.add, "add"),
    "sub": (arithmetic.subtract, "subtract"),
    "mul": (arithmetic.multiply, "multiply"),
    "truediv": (arithmetic.divide, "divide"),
    "floordiv": (arithmetic.floor_divide, None),
    "mod": (arithmetic.remainder, None),
    "pow": (arithmetic.pow, None),
    "matmul": (products.matmul, None),
    "and": (logic.bitwise_and, None),
    "or": (logic.bitwise_or, None),
    "xor": (logic.bitwise_xor, None),
    "lshift": (logic.bitwise_left_shift, None),
    "rshift": (logic.bitwise_right_shift, None),
}

_MEMBERS: dict[str, Any] = {
    **{f"__{name}__": function for name, (function, _) in _OPERATORS.items()},
    **{f"__r{name}__": _reflected(function) for name, (function, _) in _OPERATORS.items()},
    **{f"__i{name}__": in_place(function, kernel) for name, (function, kernel) in _OPERATORS.items()},
    "__eq__": _equality(logic.equal),
    "__ne__": _equality(logic.not_equal),
    "__lt__": logic.less,
    "__le__": logic.less_equal,
    "__gt__": logic.greater,
    "__ge__": logic.greater_equal,
    "__divmod__": lambda x, y: (x // y, x % y),
    "__rdivmod__": lambda y, x: (x // y, x % y),
    "__neg__": arithmetic.negative,
    "__pos__": arithmetic.positive,
    "__abs__": arithmetic.abs,
    "__invert__": logic.bitwise_invert,
    "__getitem__": indexing.getitem,
    "__setitem__": indexing.setitem,
    "__iter__": _rows,
    "__contains__": lambda x, value: bool(reductions.any(logic.equal(x, value))),
    "__copy__": copying.duplicate,
    "__deepcopy__": lambda x, memo: copying.duplicate(x),
    "__reduce__": copying.pickled,
    "__setstate__": copying.restore,
    "__array_namespace__": data_types.namespace,
    "__dlpack__": exchange.to_dlpack,
    "__dlpack_device__": exchange.dlpack_device,
    "real": property(complex_parts.real),
    "imag": property(complex_parts.imag),
    "T": property(_transposed_matrix),
    "mT": property(manipulation.matrix_transpose),
    "grad": property(requests.get_grad, requests.set_grad),
    "grad_req": property(requests.get_grad_req, requests.set_grad_req),
    **{
        method.__name__: method
        for method in (
            *(requests.attach_grad, backward, zero_grad, conversion.detach, conversion.to_device, conversion.astype),
            *(manipulation.squeeze, manipulation.swapaxes, complex_parts.conj, indexing.take),
            *(repetition.repeat, sorting.argsort, sorting.searchsorted, sorting.nonzero),
            *numpy_methods.METHODS,
        )
    },
}

for _name, _member in _MEMBERS.items():
    setattr(Tensor, _name, _member)
