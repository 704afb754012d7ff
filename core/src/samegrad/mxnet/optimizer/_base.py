"""What all optimizers share: the count of updates, and each parameter's learning rate and weight decay."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np

from .._array import NDArray
from .._catalogue import Catalogue
from .._errors import MXNetValueError
from .._pickling import Pickled


class Optimizer(Pickled):
    """A subclass defines `create_state` and `update`. Scripts' own call the private methods, whose names are MXNet's.

    >>> weight, sgd = mx.nd.ones(1), mx.optimizer.create("sgd", learning_rate=0.25)
    >>> sgd.update(0, weight, mx.nd.ones(1), sgd.create_state(0, weight))
    >>> weight.asnumpy()
    array([0.75], dtype=float32)
    """

    opt_registry: ClassVar[Mapping[str, type]]
    register: ClassVar[Any]
    create_optimizer: ClassVar[Any]
    param_dict: Mapping[Any, Any] = MappingProxyType({})

    _PICKLED: ClassVar = {
        "symbol_attributes": "_attributes",
        "update_counts": "_index_update_count",
        "state_count": "_states",
    }
    _UNPICKLED = ("param_dict",)  # as in MXNet, or a file of states would hold the weights too

    def __init__(
        self,
        rescale_grad: float = 1.0,
        param_idx2name: Mapping[Any, str] | None = None,
        wd: float = 0.0,
        clip_gradient: float | None = None,
        learning_rate: float | None = None,
        lr_scheduler: Any = None,
        sym: Any = None,
        begin_num_update: int = 0,
        multi_precision: bool = False,
        param_dict: Mapping[Any, Any] | None = None,
    ) -> None:
        self.rescale_grad, self.wd, self.clip_gradient = rescale_grad, wd, clip_gradient
        self.lr, self.lr_scheduler = 0.01 if learning_rate is None else learning_rate, lr_scheduler
        if lr_scheduler is not None and learning_rate is not None:
            lr_scheduler.base_lr = learning_rate
        self.num_update = self.begin_num_update = begin_num_update
        self.multi_precision = multi_precision
        self.idx2name, self.param_dict = dict(param_idx2name or {}), param_dict or {}
        self._attributes: Mapping[str, Mapping[str, str]] = {} if sym is None else sym.attr_dict()
        self._index_update_count: dict[Any, int] = {}
        self.set_lr_mult({})
        self.set_wd_mult({})

    @property
    def learning_rate(self) -> float:
        return self.lr if self.lr_scheduler is None else float(self.lr_scheduler(self.num_update))

    def set_learning_rate(self, lr: float) -> None:
        if self.lr_scheduler is not None:
            raise MXNetValueError("this optimizer takes its learning rate from its lr_scheduler")
        self.lr = lr

    def set_lr_mult(self, args_lr_mult: Mapping[Any, float]) -> None:
        """Factors on the learning rate by name or index, over the symbol's `__lr_mult__`."""
        self.lr_mult = {**self._declared("__lr_mult__"), **args_lr_mult}

    def set_wd_mult(self, args_wd_mult: Mapping[Any, float]) -> None:
        """The same for weight decay, which by default is only for names that end in `_weight` or `_gamma`."""
        spared = {name: 0.0 for name in self.idx2name.values() if not name.endswith(("_weight", "_gamma"))}
        self.wd_mult = {**spared, **self._declared("__wd_mult__"), **args_wd_mult}

    def create_state(self, index: Any, weight: NDArray) -> Any:
        """What `update` keeps for one parameter between its calls."""
        return None

    def update(self, index: Any, weight: NDArray, grad: NDArray, state: Any) -> None:
        """Change `weight` and `state` in place."""
        raise NotImplementedError(f"{type(self).__name__} must define update")

    def create_state_multi_precision(self, index: Any, weight: NDArray) -> Any:
        """`create_state`, which under `multi_precision` comes after a float32 copy of a float16 weight."""
        if not self._keeps_copy(weight):
            return self.create_state(index, weight)
        precise = weight.astype(np.float32)
        return precise, self.create_state(index, precise)

    def update_multi_precision(self, index: Any, weight: NDArray, grad: NDArray, state: Any) -> None:
        if self._keeps_copy(weight):
            self.update(index, state[0], grad.astype(np.float32), state[1])
            state[0].copyto(weight)
        else:
            self.update(index, weight, grad, state)

    def _keeps_copy(self, weight: NDArray) -> bool:
        return self.multi_precision and weight.dtype == np.float16

    def _update_count(self, index: Any) -> None:
        count = self._index_update_count[index] = self._index_update_count.get(index, self.begin_num_update) + 1
        self.num_update = max(self.num_update, count)

    def _get_lr(self, index: Any) -> float:
        return self.learning_rate * self._factor("lr_mult", index)

    def _get_wd(self, index: Any) -> float:
        return self.wd * self._factor("wd_mult", index)

    def _factor(self, kind: str, index: Any) -> float:
        if index in self.param_dict:
            return float(getattr(self.param_dict[index], kind))
        factors = getattr(self, kind)
        return float(factors.get(index, factors.get(self.idx2name.get(index), 1)))

    def _declared(self, key: str) -> dict[Any, float]:
        return {name: float(attributes[key]) for name, attributes in self._attributes.items() if key in attributes}


_CATALOGUE = Catalogue(Optimizer, "optimizer")
register = Optimizer.register = _CATALOGUE.register
create = Optimizer.create_optimizer = _CATALOGUE.create
Optimizer.opt_registry = _CATALOGUE.kinds
