"""The tensors that a module learns."""

from __future__ import annotations

import copy
from typing import Any

from ..._arrays import operations
from ..._autograd import requests, views
from ..._autograd.tape import pause
from ..._autograd.tensor import Tensor, checked_tensor, wrap
from ..._functions import copying
from ...contract.errors import InvalidValueError


class Parameter(Tensor):
    """A tensor that a module lists among its parameters. It shares the memory of `data` and has `grad_req="add"`.

    >>> sg.nn.Parameter(sg.zeros(2)).grad_req
    'add'
    """

    # Users mark parameters with attributes of their own, so there is a `__dict__`.

    _movable = True
    """For `jit`: `Module.to` gives it another array."""

    def __init__(self, data: Tensor, requires_grad: bool = True) -> None:
        checked_tensor(data, "the data of a Parameter")
        self._array = operations.copy(data._array) if data._array.layout.repeats else views.alias(data)._array
        self._node = self._window = None
        if requires_grad:
            requests.attach_grad(self, "add")

    @property
    def data(self) -> Tensor:
        """`detach()`. Assigning copies values of the same shape, dtype and device into the parameter."""
        return self.detach()

    @data.setter
    def data(self, values: Tensor) -> None:
        if not checked_tensor(values, "the data of a Parameter")._array.spec.matches(self._array.spec):
            forms = [f"{x.dtype} of shape {x.shape} on {x.device}" for x in (values, self)]
            raise InvalidValueError(
                f"cannot put {forms[0]} into a parameter that is {forms[1]}; make a new one, or use Module.to"
            )
        with pause():
            self[...] = values

    @property
    def requires_grad(self) -> bool:
        """Whether `grad_req` is not "null". Switching it on asks for "add"."""
        return self.grad_req != "null"

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        if bool(wanted) != self.requires_grad:
            self.grad_req = "add" if wanted else "null"

    def requires_grad_(self, requires_grad: bool = True) -> Parameter:
        """Set `requires_grad`, and return the parameter."""
        self.requires_grad = requires_grad
        return self

    def __repr__(self) -> str:
        return f"Parameter({super().__repr__()})"

    def __copy__(self) -> Parameter:
        twin = type(self).__new__(type(self))  # a subclass may have other arguments
        Parameter.__init__(twin, wrap(operations.copy(self._array)), requires_grad=False)
        twin.__setstate__(self.__getstate__())
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Parameter:
        twin = memo[id(self)] = self.__copy__()
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        return Parameter, (wrap(self._array), False), self.__getstate__()

    def __getstate__(self) -> tuple[Any, dict[str, Any]]:
        return copying._request(self), vars(self)

    def __setstate__(self, state: tuple[Any, dict[str, Any]]) -> None:
        request, attributes = state
        vars(self).update(attributes)
        if request is not None:
            copying.restore(self, request)
