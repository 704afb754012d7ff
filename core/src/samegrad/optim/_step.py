"""One step of an optimizer: an update that knows the settings and the state of the parameters."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from .._arrays import operations
from .._arrays.array import Array, Spec, spec_of
from .._autograd.tensor import Tensor, checked_tensor, wrap
from ..contract import dtypes
from ..contract.errors import InvalidValueError
from ._settings import Derivation, Settings, check_removal, coefficient, conformed
from ._update import Update, computed_spec

_Shared = TypeVar("_Shared")

COUNT = "step"
"""The one key of a parameter's state whose tensor is not shaped like the parameter."""


class States(dict[Tensor, Settings]):
    """The state of each parameter, which is empty if it was removed."""

    def __missing__(self, parameter: Tensor) -> Settings:
        return self.setdefault(parameter, Settings({}))

    def __delitem__(self, parameter: Tensor) -> None:
        check_removal(self)
        super().__delitem__(parameter)

    def clear(self) -> None:
        check_removal(self)
        super().clear()

    def pop(self, parameter: Tensor, /, *default: Any) -> Any:
        check_removal(self)
        return super().pop(parameter, *default)

    def popitem(self) -> tuple[Tensor, Settings]:
        check_removal(self)
        return super().popitem()


class Step(Update):
    def __init__(self, states: States) -> None:
        super().__init__()
        self._states = states
        self._coefficients: dict[tuple[object, ...], Array] = {}
        self._shared: dict[tuple[object, ...], Any] = {}

    def once(self, make: "Callable[[Step, Settings, Tensor], _Shared]", group: Settings, parameter: Tensor) -> _Shared:
        """`make(self, group, parameter)`, shared among the group's parameters of that device and dtype."""
        spec = parameter._array.spec
        known = (id(group), make, spec.device, spec.dtype)
        if known not in self._shared:
            self._shared[known] = make(self, group, parameter)
        return self._shared[known]  # type: ignore[no-any-return]

    def coefficient(self, group: Settings, key: str, parameter: Tensor, derive: Derivation | None = None) -> Array:
        """One of the group's numbers, as a 0-d array for the update of that parameter."""
        known = (id(group), key, derive, parameter.device, parameter.dtype)
        if known not in self._coefficients:
            spec = computed_spec(parameter._array.spec.reshaped(()))
            self._coefficients[known] = coefficient(group, key, spec, derive)
        return self._coefficients[known]

    def state(self, parameter: Tensor, keys: Iterable[str]) -> dict[str, Array]:
        """The arrays to update. What is absent starts as zeros, and the rest follows a parameter that has moved."""
        state, arrays = self._states[parameter], {}
        for key in keys:
            spec, held = state_spec(parameter, key), state.get(key)
            if held is None:
                array = operations.full(0, spec)
            elif checked_tensor(held, f"the optimizer's {key}").shape == spec.shape:
                array = conformed(held._array, spec)
            else:
                raise InvalidValueError(f"the optimizer's {key} has shape {held.shape}, and needs {spec.shape}")
            if held is None or array is not held._array:
                self.then(state.__setitem__, key, wrap(array))
            arrays[key] = array
        return arrays

    def count(self, parameter: Tensor) -> Array:
        """Count this step, and return how many the parameter will then have taken."""
        before = self.state(parameter, [COUNT])[COUNT]
        after = operations.elementwise("add", before, 1)
        self.copy(after, before)
        return after


def state_spec(parameter: Tensor, key: str) -> Spec:
    return spec_of(parameter.device, dtypes.int32, ()) if key == COUNT else computed_spec(parameter._array.spec)


def zeros_for(parameter: Tensor, key: str) -> Tensor:
    return wrap(operations.full(0, state_spec(parameter, key)))
