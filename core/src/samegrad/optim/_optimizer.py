"""What all optimizers share: groups of parameters, their state, and a step that is all or nothing."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, ClassVar

from .._arrays.interception import adopt, read_state
from .._arrays.transaction import write_lock
from .._autograd import requests, views
from .._autograd.tape import Leaf, pause, record
from .._autograd.tensor import Tensor
from ..contract.errors import InvalidTypeError, InvalidValueError
from . import _saving
from ._pickling import Versioned
from ._settings import Settings
from ._step import States, Step, zeros_for


class Optimizer(Versioned):
    """The base of the optimizers. `params` holds tensors, or dicts with `"params"` and their own settings.

    `param_groups` and `state` are as in PyTorch. A compiled step follows changes to them.
    """

    _STATE: ClassVar[tuple[str, ...] | None] = None
    """All that the state of a parameter can hold. It is unknown for a user's subclass, which has its own `step`."""

    def __init__(self, params: Iterable[Tensor] | Iterable[Mapping[str, Any]], defaults: Mapping[str, Any]) -> None:
        self.defaults = dict(defaults)
        self.param_groups: list[Settings] = []
        self.state = States()
        adopt(self)
        adopt(self.state)
        listed = _listed(params)
        if not listed:
            raise InvalidValueError("the optimizer got no parameters")
        for group in listed if isinstance(listed[0], Mapping) else [{"params": listed}]:
            self.add_param_group(group)

    def __repr__(self) -> str:
        shown = [{**group, "params": len(group["params"])} for group in self.param_groups]
        return f"{type(self).__name__}({shown})"

    def add_param_group(self, param_group: Mapping[str, Any]) -> None:
        """Add parameters, with the settings in which they differ from the defaults."""
        if not isinstance(param_group, Mapping) or "params" not in param_group:
            raise InvalidTypeError("a parameter group is a dict with the key 'params'")
        given = param_group["params"]
        params = [given] if isinstance(given, Tensor) else _listed(given)
        named = bool(params) and all(isinstance(x, tuple) and len(x) == 2 and isinstance(x[0], str) for x in params)
        names = {"param_names": [name for name, _ in params]} if named else {}
        params = [x for _, x in params] if named else params
        seen = {_place(x) for group in self.param_groups for x in group["params"]}
        for x in params:
            _check_parameter(checked_parameter(x))
            if _place(x) in seen:
                raise InvalidValueError(f"a parameter of shape {x.shape} is given to the optimizer twice")
            seen.add(_place(x))
        settings = {**self.defaults, **param_group, **names, "params": params}
        if faults := list(self._faults(settings)):
            raise InvalidValueError("; ".join(faults))
        # State that exists from the start lets one compiled program serve the first step too.
        keys = self._initial_keys(settings)
        states = {x: Settings({key: zeros_for(x, key) for key in keys if x.grad is not None}) for x in params}
        group = Settings(settings)
        for each in (group, *states.values()):
            adopt(each._values)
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
        loss = None
        if closure is not None:
            with record():
                loss = closure()
        read_state(self, "_members")
        with pause(), write_lock:
            step = Step(self.state)
            for group in self.param_groups:
                for x in group["params"]:
                    grad = requests.fresh_grad(x)
                    if grad is not None:
                        self._plan(step, group, x, grad)
                        step.then(requests.mark_stale, x)
            step.commit("the parameters and their optimizer's state")
        return loss

    def state_dict(self) -> dict[str, Any]:
        """The state and the settings, laid out as in PyTorch. Its tensors are the optimizer's own, not copies.

        In the middle of an accumulation it also has `"grads"`: the gradients that no step has used yet.
        """
        return _saving.state_dict(self)

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Take over what `state_dict` returned, from any device. If it does not fit, nothing changes."""
        with pause(), write_lock:
            _saving.load_state_dict(self, state_dict)

    @property
    def _members(self) -> tuple[int, ...]:
        """A compiled step traces again when this changes."""
        groups = self.param_groups
        try:
            params = [x for group in groups for x in vars(group._values)["params"]]
        except AttributeError:
            raise InvalidTypeError(
                "param_groups holds a dict that the optimizer did not make; use add_param_group, or group.update()"
            ) from None
        return tuple(map(id, [*groups, *params, *self.state.values()]))

    def _reaches(self) -> list[Tensor]:
        """For `jit`, which need not look any further into an optimizer."""
        return list(self.state)

    def _faults(self, settings: Mapping[str, Any]) -> Iterator[str]:
        """What is wrong with the settings of a group."""
        yield from ()

    def _initial_keys(self, settings: Mapping[str, Any]) -> tuple[str, ...]:
        """The state that a parameter with these settings starts with, as zeros."""
        return ()

    def _plan(self, step: Step, group: Settings, parameter: Tensor, grad: Tensor) -> None:
        """Tell `step` how to update one parameter and its state, and change nothing yet."""
        raise NotImplementedError(f"{type(self).__name__} must define step()")


def checked_parameter(x: object) -> Tensor:
    if not isinstance(x, Tensor):
        raise InvalidTypeError(f"a parameter must be a tensor, not {type(x).__name__}; of a module, pass .parameters()")
    return x


def _listed(params: Any) -> list[Any]:
    if isinstance(params, Tensor | set | frozenset | Mapping) or not isinstance(params, Iterable):
        raise InvalidTypeError(
            f"the parameters must be in a list or another ordered iterable, such as model.parameters(), "
            f"not {type(params).__name__}"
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
