"""What all optimizers share: groups of parameters, their state, and a step that is all or nothing."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

from .._arrays import dispatch, operations
from .._arrays.array import Array
from .._arrays.interception import adopt, read_state
from .._arrays.transaction import write_lock, write_together, written
from .._autograd import requests, views
from .._autograd.tape import Leaf, pause, record
from .._autograd.tensor import Tensor, checked_tensor
from ..contract.errors import InvalidTypeError, InvalidValueError
from ._settings import Settings, coefficient


class Step:
    """The changes of one step, gathered before the first is made."""

    def __init__(self) -> None:
        self.copies: list[tuple[Array, Array]] = []
        self.entries: list[tuple[Settings, str, Any]] = []
        self._coefficients: dict[tuple[int, str, object], Array] = {}

    def coefficient(self, group: Settings, key: str, like: Array) -> Array:
        """One of the group's numbers, with the spec of `like`."""
        spec = like.spec.reshaped(())
        found = self._coefficients.get((id(group), key, spec))
        if found is None:
            found = self._coefficients[id(group), key, spec] = coefficient(group, key, spec)
        return operations.broadcast_to(found, like.spec.shape)

    def store(self, target: Tensor, values: Array) -> None:
        self.copies.append((target._array, values))


class Optimizer:
    """The base of the optimizers. `params` holds tensors, or dicts with `"params"` and their own settings.

    `param_groups` and `state` are as in PyTorch. A compiled step follows changes to them.
    """

    def __init__(self, params: Iterable[Tensor] | Iterable[Mapping[str, Any]], defaults: Mapping[str, Any]) -> None:
        self.defaults = dict(defaults)
        self.param_groups: list[Settings] = []
        self.state: dict[Tensor, Settings] = {}
        adopt(self)
        listed = _listed(params)
        if not listed:
            raise InvalidValueError("the optimizer got no parameters")
        for group in listed if isinstance(listed[0], Mapping) else [{"params": listed}]:
            self.add_param_group(group)

    def add_param_group(self, param_group: Mapping[str, Any]) -> None:
        """Add parameters, with the settings in which they differ from the defaults."""
        if not isinstance(param_group, Mapping) or "params" not in param_group:
            raise InvalidTypeError("a parameter group is a dict with the key 'params'")
        given = param_group["params"]
        params = [given] if isinstance(given, Tensor) else _listed(given)
        seen = {_place(x) for group in self.param_groups for x in group["params"]}
        for x in params:
            _check_parameter(checked_tensor(x, "a parameter"))
            if _place(x) in seen:
                raise InvalidValueError(f"a parameter of shape {x.shape} is given to the optimizer twice")
            seen.add(_place(x))
        group = Settings({**self.defaults, **param_group, "params": params})
        states = {x: Settings({}) for x in params}
        for settings in (group, *states.values()):
            adopt(settings._values)
        self._prepare(group, states)
        self.state.update(states)
        self.param_groups.append(group)

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Zero the gradients and mark them stale. Either way `.grad` stays the same tensor."""
        read_state(self, "_members")
        requests.zero_grads([x for group in self.param_groups for x in group["params"]])

    def step(self, closure: Callable[[], Tensor] | None = None) -> Tensor | None:
        """Update each parameter whose gradient was written since the last `step` or `zero_grad`.

        `closure`, if given, is first called inside `record()`, and its result is returned.
        """
        with record():
            loss = None if closure is None else closure()
        read_state(self, "_members")
        with pause(), write_lock:
            step, stepped = Step(), []
            for group in self.param_groups:
                for x in group["params"]:
                    grad = requests.fresh_grad(x)
                    if grad is not None:
                        self._plan(step, group, x, grad)
                        stepped.append(x)

            def write() -> None:
                for target, values in step.copies:
                    dispatch.call("copy", (values,), target)
                    written(target)
                for settings, key, value in step.entries:
                    settings[key] = value
                for x in stepped:
                    requests.mark_stale(x)

            write_together([target for target, _ in step.copies], write, "the parameters and their optimizer's state")
        return loss

    @property
    def _members(self) -> tuple[int, ...]:
        """A compiled step traces again when this changes."""
        groups = self.param_groups
        params = [x for group in groups for x in vars(group._values)["params"]]
        return tuple(map(id, [*groups, *params, *self.state.values()]))

    def _reaches(self) -> list[Tensor]:
        """For `jit`, which need not look any further into an optimizer."""
        return list(self.state)

    def _prepare(self, group: Settings, states: dict[Tensor, Settings]) -> None:
        """Check the settings of a new group and allocate its state."""
        raise NotImplementedError

    def _plan(self, step: Step, group: Settings, parameter: Tensor, grad: Tensor) -> None:
        """Compute the new values of one parameter and its state, and change nothing yet."""
        raise NotImplementedError


def _listed(params: Any) -> list[Any]:
    if isinstance(params, Tensor | set | frozenset | Mapping) or not isinstance(params, Iterable):
        raise InvalidTypeError(
            f"the parameters must be in a list or another ordered iterable, not a {type(params).__name__}"
        )
    return list(params)


def _place(x: Tensor) -> Hashable:
    """The same for two tensors over the same memory, of whose updates one would be lost."""
    return x._array.storage, x._array.layout


def _check_parameter(x: Tensor) -> None:
    root, _ = views.locate(x, strict=False)
    if root._node is not None and not (root is x and isinstance(x._node, Leaf)):
        raise InvalidValueError("a computed tensor or a view of a leaf has no gradient; call attach_grad() on it first")
    if x._array.layout.repeats:
        raise InvalidValueError("a broadcast tensor cannot be updated in place; optimize a copy")
