"""The parameters of a block."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

import samegrad as sg

from ...contract import Shape
from .. import initializer, ndarray
from .._array import NDArray, dtype_of, tensor_from, wrap
from .._checkpoints import PathLike, read_arrays
from .._errors import MXNetError, MXNetValueError, some_of, translating
from .._graph.forms import Form, zeros_of
from .._graph.shapes import fits
from .._pickling import Pickled
from ..context import Context, checked_context, one_context


class Parameter(Pickled):
    """An array with a name and a gradient. If its shape is open, it is initialized in the first forward pass.

    >>> weight = mx.gluon.Parameter("weight", shape=(2,))
    >>> weight.initialize(mx.init.One())
    >>> weight.data().asnumpy(), weight.grad().asnumpy()
    (array([1., 1.], dtype=float32), array([0., 0.], dtype=float32))
    """

    __module__ = "samegrad.mxnet.gluon"
    _PICKLED: ClassVar = {"grad_req": "_grad_req", "data": "_data", "deferred_init": "_deferred"}

    def __init__(
        self,
        name: str,
        grad_req: str = "write",
        shape: Shape | int | None = None,
        dtype: Any = None,
        lr_mult: float = 1.0,
        wd_mult: float = 1.0,
        init: Any = None,
    ) -> None:
        self.name, self.dtype = name, dtype_of(dtype).type
        self.shape = (shape,) if isinstance(shape, int) else shape
        self.lr_mult, self.wd_mult, self.init = lr_mult, wd_mult, init
        self._grad_req = grad_req
        self._data: NDArray | None = None
        self._deferred: tuple[Any, Any, Context] | None = None

    @property
    def grad_req(self) -> str:
        return self._grad_req

    @grad_req.setter
    @translating
    def grad_req(self, grad_req: Any) -> None:
        if self._data is not None and self._data._tensor.dtype.kind == "f":
            self._data._tensor.grad_req = grad_req
            if grad_req != self._grad_req:  # as in MXNet, or a new "add" would count the last gradient again
                self.zero_grad()
        self._grad_req = grad_req

    def data(self, ctx: Context | None = None) -> NDArray:
        if self._data is None:
            advice = "run the block once, to fix its shape" if self._deferred else "load it, or call initialize()"
            raise MXNetError(f"the parameter {self.name} has no values yet; {advice}")
        if ctx is not None and checked_context(ctx) != self._data.context:
            raise MXNetError(f"the parameter {self.name} is on {self._data.context}, not {ctx}; move it with reset_ctx")
        return self._data

    def grad(self, ctx: Context | None = None) -> NDArray:
        gradient: NDArray | None = self.data(ctx).grad
        if gradient is None:
            raise MXNetError(f"the parameter {self.name} has no gradient, as it is no float or its grad_req is 'null'")
        return gradient

    def list_data(self) -> list[NDArray]:
        return [self.data()]

    def list_grad(self) -> list[NDArray]:
        return [self.grad()]

    def list_ctx(self) -> list[Context]:
        return [self._deferred[2] if self._deferred else self.data().context]

    def zero_grad(self) -> None:
        if self._data is not None:
            self._data._tensor.zero_grad()

    @translating
    def set_data(self, data: Any) -> None:
        self._check_shape(data.shape)
        if self._data is None:
            self._adopt(data, self._deferred[2] if self._deferred else checked_context(getattr(data, "context", None)))
        else:
            with sg.pause():
                self._data[...] = data

    def initialize(
        self, init: Any = None, ctx: Any = None, default_init: Any = None, force_reinit: bool = False
    ) -> None:
        """Fill it by `init`, or else by its own `init`, or else by what `default_init` does for such a name."""
        if self._data is None or force_reinit:
            self._data, self._deferred = None, (init or self.init, default_init or "uniform", one_context(ctx))
            if self.shape and 0 not in self.shape:
                self._finish(self.shape)

    def reset_ctx(self, ctx: Any) -> None:
        if self._deferred:
            self._deferred = *self._deferred[:2], one_context(ctx)
        else:
            self._adopt(self.data(), one_context(ctx))

    def cast(self, dtype: Any) -> None:
        self.dtype = dtype_of(dtype).type
        if self._data is not None:
            self._adopt(self._data, self._data.context)

    def __repr__(self) -> str:
        return f"Parameter {self.name} (shape={self.shape}, dtype={dtype_of(self.dtype)})"

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.grad_req = self._grad_req  # an array's pickle has no gradient

    def _load_init(self, data: NDArray, ctx: Any, cast_dtype: bool = False, dtype_source: str = "current") -> None:
        """Take saved values. Scripts that fill a `SymbolBlock` from a checkpoint call this by its name in MXNet."""
        self._check_shape(data.shape)
        if cast_dtype and dtype_source == "saved" and self.dtype != data.dtype:
            self.cast(data.dtype)
        context = None if ctx is None else one_context(ctx)
        if context and (self._data is None or self._data.context != context):
            self._adopt(data, context)
        else:
            self.set_data(data)

    def _finish(self, shape: Shape) -> None:
        assert self._deferred is not None
        own, default, context = self._deferred
        array = zeros_of(Form(shape, dtype_of(self.dtype)), context)
        chosen = own or (None if initializer.rule_for(self.name) else default)  # any other name is a weight's
        initializer.create(default)(initializer.InitDesc(self.name, {"__init__": chosen} if chosen else {}), array)
        self._adopt(array, context)

    @translating
    def _adopt(self, values: Any, context: Context) -> None:
        with sg.pause():
            self._data = wrap(tensor_from(values, context, self.dtype).copy(), context)
        self.shape, self._deferred, self.grad_req = self._data.shape, None, self._grad_req

    def _check_shape(self, shape: Shape) -> None:
        if self.shape and not fits(self.shape, shape):
            raise MXNetValueError(f"the parameter {self.name} has the shape {self.shape}, and is given {shape}")


class ParameterDict(dict[str, Parameter]):
    """Parameters by name, with methods that act on them all.

    >>> parameters = mx.gluon.ParameterDict(w=mx.gluon.Parameter("w", shape=(2,)))
    >>> parameters.setattr("grad_req", "null")
    >>> parameters["w"].grad_req
    'null'
    """

    __module__ = "samegrad.mxnet.gluon"

    def initialize(self, init: Any = None, ctx: Any = None, verbose: bool = False, force_reinit: bool = False) -> None:
        context = one_context(ctx)
        for parameter in self.values():
            parameter.initialize(None, context, init, force_reinit)

    def zero_grad(self) -> None:
        for parameter in self.values():
            parameter.zero_grad()

    def reset_ctx(self, ctx: Any) -> None:
        context = one_context(ctx)
        for parameter in self.values():
            parameter.reset_ctx(context)

    def setattr(self, name: str, value: Any) -> None:
        for parameter in self.values():
            setattr(parameter, name, value)

    def save(self, filename: PathLike, strip_prefix: str = "") -> None:
        ndarray.save(filename, {name.removeprefix(strip_prefix): each.data() for name, each in self.items()})

    def load(
        self,
        filename: PathLike,
        ctx: Any = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        restore_prefix: str = "",
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """Read the values from a file. If any does not fit, none is taken."""
        saved = {restore_prefix + name: x for name, x in read_arrays(filename).items()}
        self.load_dict(saved, ctx, allow_missing, ignore_extra, str(filename), cast_dtype, dtype_source)

    def load_dict(
        self,
        param_dict: Mapping[str, NDArray],
        ctx: Any = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        filename: str = "the dict",
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """`load` for arrays by name. Their dtype is kept only with `cast_dtype` and the `dtype_source` "saved"."""
        saved = {name.removeprefix("arg:").removeprefix("aux:"): x for name, x in param_dict.items()}
        if not allow_missing and (missing := [name for name in self if name not in saved]):
            raise MXNetValueError(f"{filename} lacks {some_of(missing)}; name an input, or pass allow_missing=True")
        if not ignore_extra and (extra := [name for name in saved if name not in self]):
            raise MXNetValueError(f"the block lacks {some_of(extra)} of {filename}; pass ignore_extra=True")
        context = None if ctx is None else one_context(ctx)
        pairs = [(parameter, saved[name]) for name, parameter in self.items() if name in saved]
        for parameter, array in pairs:
            parameter._check_shape(array.shape)
        for parameter, array in pairs:
            parameter._load_init(array, context, cast_dtype, dtype_source)
