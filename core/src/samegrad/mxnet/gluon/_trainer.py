"""An optimizer over a block's parameters."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from .. import kvstore as stores
from .. import optimizer as optimizers
from .._checkpoints import PathLike
from .._errors import MXNetValueError
from .._files import reading, writing
from .._pickling import Pickled
from ._parameter import Parameter


class Trainer(Pickled):
    """Steps the parameters that have a gradient.

    >>> weight = mx.gluon.Parameter("weight", shape=(1,))
    >>> weight.initialize(mx.init.One())
    >>> with mx.autograd.record():
    ...     loss = weight.data() * 4
    >>> loss.backward()
    >>> mx.gluon.Trainer([weight], "sgd", {"learning_rate": 0.25}).step(batch_size=2)
    >>> weight.data().asnumpy()
    array([0.5], dtype=float32)
    """

    __module__ = "samegrad.mxnet.gluon"
    _PICKLED: ClassVar = {"params": "_parameters", "updater": "_updater", "rescale_grad": "_scale"}

    def __init__(
        self,
        params: Mapping[str, Parameter] | Iterable[Parameter],
        optimizer: Any,
        optimizer_params: Mapping[str, Any] | None = None,
        kvstore: Any = "device",
        compression_params: Any = None,
        update_on_kvstore: bool | None = None,
    ) -> None:
        stores.create(kvstore)
        if optimizer_params and not isinstance(optimizer, str):
            raise MXNetValueError("optimizer_params are for an optimizer that is given by name, not for an instance")
        # MXNet's order, by which the states are numbered.
        listed = [params[name] for name in sorted(params)] if isinstance(params, Mapping) else params
        self._parameters = list(dict.fromkeys(listed))  # one that two blocks share still takes one step
        self._updater = optimizers.get_updater(optimizers.create(optimizer, **optimizer_params or {}))
        self._scale = self.optimizer.rescale_grad
        self._lend_parameters()

    @property
    def optimizer(self) -> optimizers.Optimizer:
        return self._updater.optimizer

    @property
    def learning_rate(self) -> Any:
        return self.optimizer.learning_rate

    def set_learning_rate(self, lr: float) -> None:
        self.optimizer.set_learning_rate(lr)

    def step(self, batch_size: int, ignore_stale_grad: bool = False) -> None:
        """Update with the gradients divided by `batch_size`, stale or not. A step that fails changes nothing."""
        self.optimizer.rescale_grad = self._scale / batch_size
        weights = {index: each.data() for index, each in enumerate(self._parameters) if each.data().grad is not None}
        self._updater(list(weights), [x.grad for x in weights.values()], list(weights.values()))

    def save_states(self, fname: PathLike) -> None:
        """Write a pickle of the optimizer and of its states."""
        with writing(fname) as file:
            file.write(self._updater.get_states(dump_optimizer=True))

    def load_states(self, fname: PathLike) -> None:
        """Take up what `save_states` wrote for the same parameters."""
        with reading(fname) as file:
            self._updater.set_states(file.read())
        self._lend_parameters()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._lend_parameters()

    def _lend_parameters(self) -> None:
        """The optimizer reads their `lr_mult` and `wd_mult`."""
        self.optimizer.param_dict = dict(enumerate(self._parameters))
