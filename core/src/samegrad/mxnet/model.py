"""`mx.model`: checkpoints, and MXNet's oldest way to train a model and to predict with it."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np

import samegrad as sg

from . import metric
from ._array import NDArray, tensor_from, wrap
from ._checkpoints import Arrays, PathLike, load_checkpoint, load_params, save_checkpoint
from ._errors import MXNetTypeError, MXNetValueError, some_of, translating
from ._graph.passes import Pass
from ._unsupported import NamesWhatItLacks, module_getattr, unsupported
from .context import device_of, one_context
from .initializer import InitDesc
from .io import NDArrayIter
from .module._loops import DEFAULT_INITIALIZER, BatchEndParam, batches, call_each, unpadded
from .module._module import Module
from .symbol import Symbol
from .symbol._symbol import checked_symbol

__all__ = ["BatchEndParam", "FeedForward", "load_checkpoint", "load_params", "save_checkpoint"]
__getattr__ = module_getattr(__name__)


class FeedForward(NamesWhatItLacks):
    """A symbol with its parameters, for NumPy arrays or iterators. Further keywords are the optimizer's.

    >>> net = mx.sym.var("data") * mx.sym.var("scale")
    >>> mx.model.FeedForward(net, arg_params={"scale": mx.nd.array([2, 3])}).predict(mx.nd.ones(2))
    array([2., 3.], dtype=float32)
    """

    def __init__(
        self,
        symbol: Symbol,
        ctx: Any = None,
        num_epoch: int | None = None,
        epoch_size: int | None = None,
        optimizer: Any = "sgd",
        initializer: Any = DEFAULT_INITIALIZER,
        numpy_batch_size: int = 128,
        arg_params: Arrays | None = None,
        aux_params: Arrays | None = None,
        allow_extra_params: bool = False,
        begin_epoch: int = 0,
        **kwargs: Any,
    ) -> None:
        self.symbol, self.ctx = checked_symbol(symbol, "a model's symbol"), [one_context(ctx)]
        self.arg_params, self.aux_params = arg_params, aux_params
        self.begin_epoch, self.num_epoch, self.epoch_size = begin_epoch, num_epoch, epoch_size
        self.optimizer, self.initializer, self.kwargs = optimizer, initializer, kwargs
        self.numpy_batch_size = numpy_batch_size

    @staticmethod
    def load(prefix: PathLike, epoch: int, ctx: Any = None, **kwargs: Any) -> FeedForward:
        symbol, arguments, states = load_checkpoint(prefix, epoch)
        return FeedForward(symbol, ctx, arg_params=arguments, aux_params=states, begin_epoch=epoch, **kwargs)

    @staticmethod
    def create(symbol: Symbol, X: Any, y: Any = None, ctx: Any = None, **kwargs: Any) -> FeedForward:  # noqa: N803
        """A model that has been fitted. The keywords are those of the constructor and of `fit`."""
        of_fit = ("eval_data", "eval_metric", "kvstore", "logger", "work_load_list")
        fitting = {key: kwargs.pop(key) for key in list(kwargs) if key in of_fit or key.endswith("_callback")}
        model = FeedForward(symbol, ctx, **kwargs)
        model.fit(X, y, **fitting)
        return model

    def save(self, prefix: PathLike, epoch: int | None = None, remove_amp_cast: bool = True) -> None:
        number: Any = self.num_epoch if epoch is None else epoch
        save_checkpoint(prefix, number, self.symbol, self.arg_params or {}, self.aux_params, remove_amp_cast)

    @translating
    def predict(self, X: Any, num_batch: int | None = None, return_data: bool = False, reset: bool = True) -> Any:  # noqa: N803
        """The output as a NumPy array, or a list of several. With `return_data`, also the data and the labels."""
        rows = [
            [unpadded(arrays or (), batch) for arrays in ((y, batch.data, batch.label) if return_data else (y,))]
            for batch, y in self._outputs(X, num_batch, reset)
        ]
        if not rows:
            raise MXNetValueError("there is no batch to predict from")
        results = tuple([_joined(column) for column in zip(*rows, strict=True)])
        return results if return_data else results[0]

    @translating
    def score(
        self,
        X: Any,  # noqa: N803
        eval_metric: Any = "acc",
        num_batch: int | None = None,
        batch_end_callback: Any = None,
        reset: bool = True,
    ) -> Any:
        """The value of a metric over all batches."""
        eval_metric = metric.create(eval_metric)
        for number, (batch, outputs) in enumerate(self._outputs(X, num_batch, reset)):
            eval_metric.update(batch.label, outputs)
            call_each(batch_end_callback, BatchEndParam(0, number, eval_metric, locals()))
        return eval_metric.get()[1]

    def fit(
        self,
        X: Any,  # noqa: N803
        y: Any = None,
        eval_data: Any = None,
        eval_metric: Any = "acc",
        epoch_end_callback: Any = None,
        batch_end_callback: Any = None,
        kvstore: Any = "local",
        logger: Any = None,
        work_load_list: Any = None,
        monitor: Any = None,
        eval_end_callback: Any = None,
        eval_batch_end_callback: Any = None,
    ) -> None:
        """Train from `begin_epoch` up to `num_epoch`, starting from the parameters that the model has."""
        if self.epoch_size is not None:
            raise unsupported("epoch_size", "make the iterator end after so many batches")
        data = self._iterator(X, y, training=True)
        if isinstance(eval_data, tuple | list):
            eval_data = self._iterator(eval_data[0], eval_data[1])
        data_names, label_names = ([each[0] for each in group] for group in (data.provide_data, data.provide_label))
        module = Module(self.symbol, data_names, label_names, logger or logging, self.ctx)
        module.bind(data.provide_data, data.provide_label)
        initializer = None if self.initializer is None else self._initialize
        module.init_params(initializer, self.arg_params, self.aux_params, allow_missing=True)
        module.init_optimizer(kvstore, self.optimizer, self.kwargs)
        self.arg_params, self.aux_params = module._arg_params, module._aux_params  # live, for the callbacks
        data.reset()
        module.fit(
            *(data, eval_data, eval_metric, epoch_end_callback, batch_end_callback),
            eval_end_callback=eval_end_callback,
            eval_batch_end_callback=eval_batch_end_callback,
            begin_epoch=self.begin_epoch,
            num_epoch=self.num_epoch,
            monitor=monitor,
        )
        self.arg_params, self.aux_params = module.get_params()

    def _initialize(self, name: InitDesc, array: NDArray) -> None:
        """By a plain name, as in MXNet, so that the older rules hold. A variable's own initializer comes first."""
        self.initializer(name if name.attrs.get("__init__") else str(name), array)

    def _iterator(self, data: Any, labels: Any, training: bool = False) -> Any:
        if hasattr(data, "provide_data"):
            return data
        if not isinstance(data, NDArray | np.ndarray | list) or not len(data):
            raise MXNetTypeError(f"the data must be an iterator or an array with some rows, not {data!r:.80}")
        if labels is None and training:
            raise MXNetValueError("fit needs the labels y with an array X")
        data = np.asarray(data) if isinstance(data, list) else data
        labels = np.zeros(len(data)) if labels is None else np.asarray(labels)
        labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
        ending = "roll_over" if training else "pad"
        return NDArrayIter(data, labels, min(len(data), self.numpy_batch_size), training, ending)

    def _outputs(self, data: Any, count: int | None, reset: bool) -> Iterator[tuple[Any, list[NDArray]]]:
        data, context, names = self._iterator(data, None), self.ctx[0], self.symbol.list_inputs()
        fed = [each[0] for each in data.provide_data]
        # The caller may have written to these arrays since the last call, so no copy on the device is kept.
        arrays = {**(self.arg_params or {}), **(self.aux_params or {})}
        wanted = (arrays.keys() & names) - self.symbol._graph.labels
        tensors = {name: tensor_from(arrays[name], context) for name in wanted}
        absent = set(names) - {*tensors, *fed} - self.symbol._graph.labels
        if missing := sorted(name for name in absent if not name.endswith("label")):
            raise MXNetValueError(f"the symbol needs {some_of(missing)}, which is no parameter and none of {fed}")
        dtypes = [getattr(each, "dtype", sg.float32) for each in data.provide_data]
        for batch in batches(data, count, reset):
            tensors |= {
                name: tensor_from(x, context, dtype) for name, x, dtype in zip(fed, batch.data, dtypes, strict=False)
            }
            done = Pass(self.symbol._runner, list(map(tensors.get, names)), {}, False, device_of(context))
            yield batch, [wrap(y, context) for y in done.outputs]


def _joined(batches: tuple[list[NDArray], ...]) -> Any:
    arrays = [np.concatenate([x.asnumpy() for x in parts]) for parts in zip(*batches, strict=True)]
    return arrays[0] if len(arrays) == 1 else arrays
