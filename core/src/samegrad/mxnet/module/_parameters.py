"""A module's parameters and its optimizer."""

import logging
import warnings
from collections.abc import Mapping
from typing import Any

from .. import kvstore as stores
from .. import optimizer as optimizers
from .._array import NDArray
from .._checkpoints import Arrays, PathLike, file_of, read_parameters, save_checkpoint, write_parameters
from .._errors import MXNetError, MXNetValueError, some_of, translating
from .._files import reading, writing
from ..context import cpu
from ..executor import fill
from ..initializer import InitDesc
from ..symbol import Symbol
from ._loops import DEFAULT_INITIALIZER, DEFAULT_OPTIMIZER_PARAMS, Loops

_STEPS_BEFORE = {
    "binded": "bind",
    "params_initialized": "init_params or set_params",
    "optimizer_initialized": "init_optimizer",
    "for_training": "bind with for_training=True",
    "inputs_need_grad": "bind with inputs_need_grad=True",
}


class Parameters(Loops):
    """The part of `Module` that does not depend on the shapes of the data."""

    def __init__(self, symbol: Symbol, param_names: list[str], logger: Any) -> None:
        self._symbol, self._param_names = symbol, param_names
        if logger is not logging:  # which is the default, and cannot be pickled
            self.logger = logger
        self.binded = self.for_training = self.inputs_need_grad = False
        self.params_initialized = self.optimizer_initialized = False
        self._arg_params: Arrays = {}
        self._aux_params: Arrays = {}
        self._gradients: Arrays = {}
        self._optimizer: Any = None
        self._updater: Any = None
        self._saved_states: str | None = None

    @property
    def symbol(self) -> Symbol:
        return self._symbol

    def get_params(self) -> tuple[Arrays, Arrays]:
        """Copies of the parameters and of the auxiliary states, on the cpu."""
        self._require("params_initialized")
        return _copies(self._arg_params), _copies(self._aux_params)

    @translating
    def init_params(
        self,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: Mapping[str, NDArray] | None = None,
        aux_params: Mapping[str, NDArray] | None = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        """Copy the values that are given, and initialize the others. As in MXNet, extra ones are ignored."""
        if self.params_initialized and not force_init:
            warnings.warn("the parameters keep their values; pass force_init=True to replace them", stacklevel=3)
            return
        self._require("binded")
        groups = (self._arg_params, arg_params), (self._aux_params, aux_params)
        values = {name: given[name] for own, given in groups for name in own if given and name in given}
        lacking = {name: given for own, given in groups for name in sorted(own) if name not in values}
        missing = [name for name, given in lacking.items() if initializer is None or given is not None]
        if missing and not allow_missing:
            raise MXNetValueError(f"no value is given for {some_of(missing)}; is allow_missing=True meant?")
        arrays, attributes = self._arg_params | self._aux_params, self.symbol.attr_dict()
        fill(arrays, values)
        for name in lacking if initializer is not None else ():
            initializer(InitDesc(name, attributes.get(name)), arrays[name])
        self.params_initialized = True

    def set_params(
        self,
        arg_params: Mapping[str, NDArray],
        aux_params: Mapping[str, NDArray] | None,
        allow_missing: bool = False,
        force_init: bool = True,
        allow_extra: bool = False,
    ) -> None:
        """Copy values. If any does not fit, none is copied."""
        # Where names may be missing, an extra one may be misspelt, which would leave a parameter as it was.
        extra = sorted({*(arg_params or ()), *(aux_params or ())} - set(self.symbol.list_inputs()))
        if extra and allow_missing and not allow_extra:
            raise MXNetValueError(f"the symbol has no {some_of(extra)}; pass allow_extra=True to skip that")
        self.init_params(None, arg_params, aux_params, allow_missing, force_init)

    def save_params(self, fname: PathLike) -> None:
        write_parameters(fname, *self.get_params())

    def load_params(self, fname: PathLike) -> None:
        self.set_params(*read_parameters(fname))

    def save_checkpoint(
        self, prefix: PathLike, epoch: int, save_optimizer_states: bool = False, remove_amp_cast: bool = True
    ) -> None:
        save_checkpoint(prefix, epoch, self.symbol, *self.get_params(), remove_amp_cast)
        if save_optimizer_states:
            self.save_optimizer_states(file_of(prefix, epoch, "states"))

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        force_init: bool = False,
    ) -> None:
        """An optimizer that is given by name divides the gradients by the batch size, unless `rescale_grad` is set."""
        self._require("binded", "params_initialized")
        if self.optimizer_initialized and not force_init:
            self.logger.warning("the optimizer stays as it is; pass force_init=True to replace it")
            return
        stores.create(kvstore)
        names = dict(enumerate(self._param_names))
        if isinstance(optimizer, str):
            settings = {"rescale_grad": 1 / self._batch_size, **dict(optimizer_params or ())}
            optimizer = optimizers.create(optimizer, sym=self.symbol, param_idx2name=names, **settings)
        elif not optimizer.idx2name:
            optimizer.idx2name = names
        self._optimizer, self._updater = optimizer, optimizers.get_updater(optimizer)
        self.optimizer_initialized = True
        if self._saved_states:
            self.load_optimizer_states(self._saved_states)
            self._saved_states = None

    def update(self) -> None:
        """Take a step with the gradients of the latest backward pass. One that fails changes nothing."""
        self._require("optimizer_initialized")
        names = {index: name for index, name in enumerate(self._param_names) if name in self._gradients}
        grads, weights = ([arrays[name] for name in names.values()] for arrays in (self._gradients, self._arg_params))
        self._updater(list(names), grads, weights)

    def save_optimizer_states(self, fname: PathLike) -> None:
        self._require("optimizer_initialized")
        with writing(fname) as file:
            file.write(self._updater.get_states())

    def load_optimizer_states(self, fname: PathLike) -> None:
        self._require("optimizer_initialized")
        with reading(fname) as file:
            self._updater.set_states(file.read())

    def _require(self, *flags: str) -> None:
        for flag in flags:
            if not getattr(self, flag):
                raise MXNetError(f"call the module's {_STEPS_BEFORE[flag]} first")


def _copies(arrays: Arrays) -> Arrays:
    return {name: x.copyto(cpu()) for name, x in arrays.items()}
