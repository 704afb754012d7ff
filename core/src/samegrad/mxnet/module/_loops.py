"""A module's loops over the batches of an iterator."""

import itertools
import logging
import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import metric, ndarray
from .._array import NDArray
from .._errors import MXNetValueError
from .._pickling import Pickled
from .._unsupported import unsupported
from ..initializer import Uniform
from ..io import DataBatch

DEFAULT_INITIALIZER = Uniform(0.01)
DEFAULT_OPTIMIZER_PARAMS = (("learning_rate", 0.01),)


class BatchEndParam(NamedTuple):
    """What a callback is given after a batch."""

    epoch: int
    nbatch: int
    eval_metric: Any
    locals: Any


class Loops(Pickled):
    """The base of `Module`."""

    logger: Any = logging

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...  # what `Module` defines

    def forward_backward(self, data_batch: Any) -> None:
        self.forward(data_batch, is_train=True)
        self.backward()

    def iter_predict(
        self, eval_data: Any, num_batch: int | None = None, reset: bool = True
    ) -> Iterator[tuple[list[NDArray], int, Any]]:
        """The outputs of each batch without its padding, with its number and the batch itself."""
        for number, batch in enumerate(batches(eval_data, num_batch, reset)):
            self.forward(batch, is_train=False)
            yield unpadded(self.get_outputs(), batch), number, batch

    def predict(
        self,
        eval_data: Any,
        num_batch: int | None = None,
        merge_batches: bool = True,
        reset: bool = True,
        always_output_list: bool = False,
    ) -> Any:
        """The outputs for all batches of an iterator, or the first output for one array."""
        if isinstance(eval_data, NDArray | np.ndarray):
            self.forward(DataBatch([eval_data]), is_train=False)
            return self.get_outputs()[0]
        results = [outputs for outputs, _, _ in self.iter_predict(eval_data, num_batch, reset)]
        if not results or not merge_batches:
            return results
        merged = [ndarray.concatenate(list(parts)) for parts in zip(*results, strict=True)]
        return merged[0] if len(merged) == 1 and not always_output_list else merged

    def score(
        self,
        eval_data: Any,
        eval_metric: Any,
        num_batch: int | None = None,
        batch_end_callback: Any = None,
        score_end_callback: Any = None,
        reset: bool = True,
        epoch: int = 0,
    ) -> Any:
        """The names and the values of a metric over all batches. As in MXNet, the last one's padding counts."""
        eval_metric, count = metric.create(eval_metric), 0
        eval_metric.reset()
        for count, batch in enumerate(batches(eval_data, num_batch, reset), 1):
            self.forward(batch, is_train=False)
            self.update_metric(eval_metric, batch.label)
            call_each(batch_end_callback, BatchEndParam(epoch, count - 1, eval_metric, locals()))
        call_each(score_end_callback, BatchEndParam(epoch, count, eval_metric, locals()))
        return eval_metric.get_name_value()

    def fit(
        self,
        train_data: Any,
        eval_data: Any = None,
        eval_metric: Any = "acc",
        epoch_end_callback: Any = None,
        batch_end_callback: Any = None,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        eval_end_callback: Any = None,
        eval_batch_end_callback: Any = None,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: Any = None,
        aux_params: Any = None,
        allow_missing: bool = False,
        force_rebind: bool = False,
        force_init: bool = False,
        begin_epoch: int = 0,
        num_epoch: int | None = None,
        validation_metric: Any = None,
        monitor: Any = None,
    ) -> None:
        """Bind and initialize what is not yet, and train from `begin_epoch` up to `num_epoch`."""
        if num_epoch is None:
            raise MXNetValueError("fit needs num_epoch")
        if monitor is not None:
            raise unsupported("a monitor", "add the inner outputs of get_internals() to a group")
        if force_rebind or not self.binded:
            self.bind(train_data.provide_data, train_data.provide_label, force_rebind=force_rebind)
        if force_init or arg_params or aux_params or not self.params_initialized:
            self.init_params(initializer, arg_params, aux_params, allow_missing, force_init)
        if not self.optimizer_initialized:
            self.init_optimizer(kvstore, optimizer, optimizer_params)
        eval_metric = metric.create(eval_metric)
        validation_metric = eval_metric if validation_metric is None else validation_metric
        for epoch in range(begin_epoch, num_epoch):
            start = time.perf_counter()
            eval_metric.reset()
            totals = None
            for nbatch, data_batch in enumerate(train_data):
                self.forward_backward(data_batch)
                self.update()
                self.update_metric(eval_metric, data_batch.label)
                totals = eval_metric.get_global_name_value()  # before a callback can reset them
                call_each(batch_end_callback, BatchEndParam(epoch, nbatch, eval_metric, locals()))
            if totals is None:
                raise MXNetValueError(f"train_data gave no batch in epoch {epoch}: it is empty, or needs a reset()")
            self._log(epoch, "Train", totals)
            self.logger.info("Epoch[%d] Time cost=%.3f", epoch, time.perf_counter() - start)
            if epoch_end_callback:
                call_each(epoch_end_callback, epoch, self.symbol, *self.get_params())
            if eval_data is not None:
                callbacks = eval_batch_end_callback, eval_end_callback
                self._log(epoch, "Validation", self.score(eval_data, validation_metric, None, *callbacks, epoch=epoch))
            train_data.reset()

    def _log(self, epoch: int, phase: str, values: Iterable[tuple[str, float]]) -> None:
        for name, value in values:
            self.logger.info("Epoch[%d] %s-%s=%f", epoch, phase, name, value)


def batches(iterator: Any, count: int | None, reset: bool) -> Iterator[Any]:
    if reset:
        iterator.reset()
    return itertools.islice(iterator, count)


def unpadded(arrays: Iterable[NDArray], batch: Any) -> list[NDArray]:
    padding = getattr(batch, "pad", None)
    return [x[: len(x) - padding] if padding else x for x in arrays]


def call_each(callbacks: Any, *arguments: Any) -> None:
    for callback in callbacks if isinstance(callbacks, list | tuple) else filter(None, [callbacks]):
        callback(*arguments)
