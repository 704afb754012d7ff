"""Copy a state dict into the tensors of a module: all of it, or if it does not fit, nothing."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..._arrays import dispatch, operations
from ..._arrays.array import Array
from ..._arrays.transaction import write_together, written
from ..._autograd.tensor import Tensor, wrap
from ..._functions.conversion import asarray
from ...contract.errors import InvalidTypeError, InvalidValueError


class StateDictError(InvalidValueError, RuntimeError):
    """A state dict does not fit its module. PyTorch raises a `RuntimeError`."""


class IncompatibleKeys(NamedTuple):
    """What `load_state_dict` passed over."""

    missing_keys: list[str]
    unexpected_keys: list[str]


def load(owner: str, targets: Mapping[str, Tensor], state: Mapping[str, Any], strict: bool) -> IncompatibleKeys:
    if not isinstance(state, Mapping):
        raise InvalidTypeError(f"a state dict maps names to tensors, and this is of type {type(state).__name__}")
    keys = IncompatibleKeys([key for key in targets if key not in state], [key for key in state if key not in targets])
    faults = [
        f"{kind} keys: {', '.join(map(repr, names))}"
        for kind, names in zip(("missing", "unexpected"), keys, strict=True)
        if names and strict
    ]
    pairs = {key: (state[key], target._array) for key, target in targets.items() if key in state}
    faults += [f"{key!r} {fault}" for key, pair in pairs.items() if (fault := _fault(*pair))]
    if faults:
        raise StateDictError("\n  ".join([f"the state dict does not fit {owner}, so nothing was loaded:", *faults]))

    storages = {target.storage for _, target in pairs.values()}
    copies = [(_staged(values, target, storages), target) for values, target in pairs.values()]

    def write() -> None:
        for source, target in copies:
            dispatch.call("copy", (source,), target)
            written(target)

    write_together([target for _, target in copies], write, "the tensors of a module")
    return keys


def _fault(values: object, target: Array) -> str | None:
    if not isinstance(values, Tensor | np.ndarray | np.generic) or values.dtype.kind not in "biuf":
        return f"is of type {type(values).__name__}, not a tensor or a NumPy array of real numbers"
    if values.shape != target.spec.shape:
        return f"has shape {values.shape}, but the module's has {target.spec.shape}"
    return "is a broadcast tensor in the module, which cannot be written" if target.layout.repeats else None


def _staged(values: Any, target: Array, storages: set[Array]) -> Array:
    """The values where one kernel can copy them from, whatever has been written before."""
    values = wrap(values._array) if isinstance(values, Tensor) else values
    source = asarray(values, target.spec.dtype, device=target.spec.device)._array
    return operations.copy(source) if source.storage in storages else source
