"""The state dict of an optimizer."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from .._arrays import dispatch, operations
from .._arrays.array import Array, Spec
from .._autograd import requests
from .._autograd.tensor import Tensor, wrap
from .._functions.operands import is_number
from ..contract import Shape
from ..contract.errors import InvalidTypeError, InvalidValueError
from ._settings import conformed
from ._step import COUNT, state_spec, zeros_for
from ._update import Update

if TYPE_CHECKING:
    from ._optimizer import Optimizer


def state_dict(optimizer: Optimizer) -> dict[str, Any]:
    numbers = itertools.count()
    groups, states, grads = [], {}, {}
    for group in optimizer.param_groups:
        groups.append({**group, "params": [next(numbers) for _ in group["params"]]})
        for number, x in zip(groups[-1]["params"], group["params"], strict=True):
            if state := dict(optimizer.state[x]):
                # A setting that was switched on since the last step has no state yet.
                states[number] = state | {
                    key: zeros_for(x, key) for key in optimizer._initial_keys(group) if key not in state
                }
            if (grad := requests.fresh_grad(x)) is not None:
                grads[number] = grad
    return {"state": states, "param_groups": groups} | ({"grads": grads} if grads else {})


def load_state_dict(optimizer: Optimizer, saved: Mapping[str, Any]) -> None:
    refuse_faults(optimizer, saved, _faults(optimizer, saved))
    update = Update()
    for group, settings in zip(optimizer.param_groups, saved["param_groups"], strict=True):
        update.then(group.update, {key: copy.deepcopy(value) for key, value in settings.items() if key != "params"})
        for x, number in zip(group["params"], settings["params"], strict=True):
            fresh = dict.fromkeys(optimizer._initial_keys(settings) if x.grad is not None else (), 0)
            _load_state(update, optimizer, x, _present(saved["state"].get(number, {})) or fresh)
            if "grads" in saved and x.grad is not None:
                update.copy(_array(saved["grads"].get(number, 0), x.grad._array.spec), x.grad._array)
                if number not in saved["grads"]:
                    update.then(requests.mark_stale, x)
    update.commit("the optimizer's state and the gradients")


def refuse_faults(owner: object, saved: object, faults: Iterable[str]) -> None:
    """Raise if a state dict is no dict or has faults. `faults` is not started unless it is one."""
    if not isinstance(saved, Mapping):
        raise InvalidTypeError(f"a state dict is what state_dict() returns, not {type(saved).__name__}")
    if lines := "".join(f"\n  {fault}" for fault in faults):
        raise InvalidValueError(f"the state dict does not fit this {type(owner).__name__}, which is unchanged:{lines}")


def key_faults(where: str, found: Iterable[Any], needed: Iterable[Any], allowed: Iterable[Any]) -> Iterator[str]:
    found, allowed = list(found), list(allowed)
    yield from (f"{where} lacks {key!r}" for key in needed if key not in found)
    yield from (f"{where} has the unexpected key {key!r}" for key in found if key not in allowed)


def _load_state(update: Update, optimizer: Optimizer, x: Tensor, saved: Mapping[str, Any]) -> None:
    state = optimizer.state[x]
    for key in state.keys() - saved.keys():
        update.then(state.__delitem__, key)
    for key, value in saved.items():
        if optimizer._STATE is not None:
            values = _array(value, state_spec(x, key))
        elif isinstance(value, Tensor):
            values = conformed(value._array, x._array.spec.retyped(value.dtype))
        else:
            update.then(state.__setitem__, key, copy.deepcopy(value))
            continue
        held = state.get(key)
        if isinstance(held, Tensor) and held._array.spec.matches(values.spec):
            update.copy(values, held._array)  # in place, so that a compiled step stays good
        else:
            update.then(state.__setitem__, key, wrap(operations.copy(values)))


def _array(value: Any, spec: Spec) -> Array:
    if isinstance(value, Tensor):
        return conformed(value._array, spec)
    if isinstance(value, np.ndarray):
        return dispatch.from_host(value.astype(spec.dtype), spec)
    return operations.literal(int(value), spec)


def _present(state: Mapping[str, Any]) -> dict[str, Any]:
    """PyTorch may hold None for a momentum that has not begun."""
    return {key: value for key, value in state.items() if value is not None}


def _faults(optimizer: Optimizer, saved: Mapping[str, Any]) -> Iterator[str]:
    yield from key_faults("it", saved, ("state", "param_groups"), ("state", "param_groups", "grads"))
    groups, parts = saved.get("param_groups", ()), {part: saved.get(part, {}) for part in ("state", "grads")}
    for part, entries in list(parts.items()):
        if not isinstance(entries, Mapping):
            parts[part] = {}
            yield f"{part} is of type {type(entries).__name__}, not a dict"
    if not isinstance(groups, list | tuple) or not all(map(_is_group, groups)):
        yield "param_groups is not a list of dicts, each with a list of numbers as 'params'"
        return
    if len(groups) != len(optimizer.param_groups):
        yield f"it has {len(groups)} parameter groups, and the optimizer has {len(optimizer.param_groups)}"
    numbers = [number for group in groups for number in group["params"]]
    if len(set(numbers)) < len(numbers):
        yield "its groups list a parameter twice"
    for part, entries in parts.items():
        yield from key_faults(part, entries, (), numbers)
    for at, (group, settings) in enumerate(zip(optimizer.param_groups, groups, strict=False)):
        faults = list(key_faults(f"param_groups[{at}]", settings, optimizer.defaults, settings))
        faults += [f"in param_groups[{at}], {fault}" for fault in optimizer._faults({**group, **settings})]
        yield from faults
        needed = optimizer._initial_keys(group if faults else settings)
        if len(settings["params"]) != len(group["params"]):
            yield f"param_groups[{at}] has {len(settings['params'])} parameters, and needs {len(group['params'])}"
        for x, number in zip(group["params"], settings["params"], strict=False):
            yield from _state_faults(f"state[{number}]", parts["state"].get(number, {}), x, needed, optimizer._STATE)
            if number in parts["grads"]:
                yield from _value_faults(f"grads[{number}]", parts["grads"][number], x.shape)
                if x.grad is None:
                    yield f"grads[{number}] is for a parameter whose grad_req is 'null'"


def _is_group(group: object) -> bool:
    params = group.get("params") if isinstance(group, Mapping) else None
    return isinstance(params, list | tuple) and all(isinstance(number, int) for number in params)


def _state_faults(
    where: str, state: object, x: Tensor, needed: tuple[str, ...], allowed: tuple[str, ...] | None
) -> Iterator[str]:
    if not isinstance(state, Mapping):
        yield f"{where} is of type {type(state).__name__}, not a dict"
    elif allowed is not None and (present := _present(state)):  # a parameter without any has not been stepped
        yield from key_faults(where, present, needed, allowed)
        for key, value in present.items():
            if key == COUNT:
                count = value.item() if isinstance(value, Tensor | np.ndarray) and not value.shape else value
                if not (is_number(count) and 0 <= count < 2**31 and count == int(count)):
                    yield f"{where}[{key!r}] is {count!r}, not a count"
            elif key in allowed:
                yield from _value_faults(f"{where}[{key!r}]", value, x.shape)


def _value_faults(where: str, value: object, shape: Shape) -> Iterator[str]:
    if not isinstance(value, Tensor | np.ndarray):
        yield f"{where} is of type {type(value).__name__}, not a tensor"
    elif value.shape != shape or value.dtype.kind != "f":
        yield f"{where} is {value.dtype} of shape {value.shape}, and must be floats of shape {shape}"
