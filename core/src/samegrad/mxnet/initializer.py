"""`mx.init`: the first values of parameters. An initializer chooses weights; the name decides for the rest."""

import json
import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np

import samegrad as sg

from ._array import NDArray
from ._catalogue import Catalogue
from ._errors import MXNetValueError
from ._pickling import Pickled
from ._unsupported import NamesWhatItLacks, module_getattr
from .ndarray import load

__all__ = ["Bilinear", "Constant", "InitDesc", "Initializer", "LSTMBias", "Load", "MSRAPrelu", "Mixed", "Normal", "One"]
__all__ += ["Orthogonal", "Uniform", "Xavier", "Zero", "create", "register"]
__getattr__ = module_getattr(__name__)

_RULES = {
    **{ending: f"_init_{ending}" for ending in ("weight", "bias", "gamma", "beta")},
    **dict.fromkeys(("min", "moving_mean", "running_mean", "moving_inv_var", "moving_avg"), "_init_zero"),
    **dict.fromkeys(("max", "moving_var", "running_var"), "_init_one"),
}
"""The method for each ending of a name. Scripts override these methods, so their names are MXNet's."""


def rule_for(name: str) -> str | None:
    return next((method for ending, method in _RULES.items() if name.endswith(ending)), None)


def _old_rule_for(name: str) -> str | None:
    """A plain string, which is how names were given before `InitDesc`, is known by its beginning too."""
    if isinstance(name, InitDesc):
        return None
    if name.startswith("stn_loc"):
        return "_init_zero" if name.endswith("weight") else "_init_loc_bias" if name.endswith("bias") else None
    return "_init_bilinear" if name.startswith("upsampling") else None


class InitDesc(str):
    """A parameter's name with its attributes, of which `__init__` overrides the initializer."""

    attrs: Mapping[str, Any]
    global_init: Any

    def __new__(cls, name: str, attrs: Mapping[str, Any] | None = None, global_init: Any = None) -> Self:
        described = super().__new__(cls, name)
        described.attrs, described.global_init = attrs or {}, global_init
        return described


class Initializer(Pickled):
    """Call it with a name and an array, which it fills. A subclass defines `_init_weight`.

    >>> bias = mx.nd.ones(2)
    >>> mx.init.Xavier()(mx.init.InitDesc("fc_bias"), bias)
    >>> bias.asnumpy()
    array([0., 0.], dtype=float32)
    """

    _PICKLED: ClassVar = {"arguments": "_kwargs"}

    def __init__(self, **kwargs: Any) -> None:
        self._kwargs = kwargs
        vars(self).update(kwargs)

    def __call__(self, desc: str, arr: NDArray) -> None:
        if isinstance(desc, InitDesc):
            desc.global_init = desc.global_init or self
            if desc.attrs.get("__init__"):
                create(desc.attrs["__init__"])._init_weight(desc, arr)
                return
        getattr(self, _old_rule_for(desc) or rule_for(desc) or "_init_default")(desc, arr)

    def dumps(self) -> str:
        """The JSON from which `create` makes it again."""
        return json.dumps([type(self).__name__.lower(), self._kwargs], default=lambda x: np.asarray(x).tolist())

    def _init_weight(self, name: str, arr: NDArray) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define _init_weight")

    def _init_zero(self, name: str, arr: NDArray) -> None:
        arr[...] = 0

    def _init_one(self, name: str, arr: NDArray) -> None:
        arr[...] = 1

    def _init_bilinear(self, name: str, arr: NDArray) -> None:
        if arr.ndim != 4:
            raise MXNetValueError(f"Bilinear needs four axes, and {name} has shape {arr.shape}")
        reach = (arr.shape[3] + 1) // 2
        centre = reach - (1 + reach % 2) / 2
        arr[...] = np.outer(*[1 - abs(np.arange(length) - centre) / reach for length in arr.shape[2:]])

    def _init_loc_bias(self, name: str, arr: NDArray) -> None:
        if arr.shape != (6,):
            raise MXNetValueError(f"{name} is named as an affine map of six numbers, but has shape {arr.shape}")
        arr[...] = np.eye(2, 3).ravel()

    _init_bias = _init_beta = _init_zero
    _init_gamma = _init_one

    def _init_default(self, name: str, arr: NDArray) -> None:
        raise MXNetValueError(
            f"cannot initialize {name}, which does not end in weight, bias, gamma or beta; "
            "give it an initializer with mx.sym.Variable(name, init=...)"
        )


_CATALOGUE = Catalogue(Initializer, "initializer")
register, create = _CATALOGUE.register, _CATALOGUE.create


@register
@_CATALOGUE.alias("zeros")
class Zero(Initializer):
    """Weights of zero."""

    _init_weight = Initializer._init_zero


@register
@_CATALOGUE.alias("ones")
class One(Initializer):
    """Weights of one."""

    _init_weight = Initializer._init_one


@register
class Constant(Initializer):
    """Weights of a number, or of an array that is broadcast."""

    def __init__(self, value: Any) -> None:
        super().__init__(value=value)

    def _init_weight(self, name: str, arr: NDArray) -> None:
        arr[...] = self._kwargs["value"]


@register
class Uniform(Initializer):
    """Weights spread evenly from `-scale` to `scale`."""

    def __init__(self, scale: float = 0.07) -> None:
        super().__init__(scale=scale)

    def _init_weight(self, name: str, arr: NDArray) -> None:
        arr[...] = self._kwargs["scale"] * _noise("uniform", arr)


@register
class Normal(Initializer):
    """Weights from a normal distribution around zero."""

    def __init__(self, sigma: float = 0.01) -> None:
        super().__init__(sigma=sigma)

    def _init_weight(self, name: str, arr: NDArray) -> None:
        arr[...] = self._kwargs["sigma"] * _noise("normal", arr)


@register
class Orthogonal(Initializer):
    """Weights whose rows, or else whose columns, are orthogonal and have the length `scale`."""

    def __init__(self, scale: float = 1.414, rand_type: str = "uniform") -> None:
        super().__init__(scale=scale, rand_type=rand_type)

    def _init_weight(self, name: str, arr: NDArray) -> None:
        drawn = _noise(self._kwargs["rand_type"], arr).numpy().reshape(len(arr), -1)
        left, _, right = np.linalg.svd(drawn, full_matrices=False)
        arr[...] = self._kwargs["scale"] * (left @ right).reshape(arr.shape)


@register
class Xavier(Initializer):
    """Weights of the scale `sqrt(magnitude / fan)`, for the fan "in", "out" or their "avg"."""

    def __init__(self, rnd_type: str = "uniform", factor_type: str = "avg", magnitude: float = 3) -> None:
        super().__init__(rnd_type=rnd_type, factor_type=factor_type, magnitude=magnitude)
        self.rnd_type, self.factor_type, self.magnitude = rnd_type, factor_type, magnitude

    def _init_weight(self, name: str, arr: NDArray) -> None:
        distribution, factor, magnitude = self.rnd_type, self.factor_type, self.magnitude
        if arr.ndim < 2:
            raise MXNetValueError(f"{type(self).__name__} needs at least two axes, and {name} has shape {arr.shape}")
        units = {"in": arr.shape[1], "out": arr.shape[0], "avg": sum(arr.shape[:2]) / 2}
        if factor not in units:
            raise MXNetValueError(f"factor_type is 'avg', 'in' or 'out', not {factor!r}")
        arr[...] = math.sqrt(magnitude / (units[factor] * math.prod(arr.shape[2:]))) * _noise(distribution, arr)


@register
class MSRAPrelu(Xavier):
    """Normal weights that keep the variance through a PReLU of that slope."""

    def __init__(self, factor_type: str = "avg", slope: float = 0.25) -> None:
        super().__init__("gaussian", factor_type, 2 / (1 + slope**2))
        self._kwargs = {"factor_type": factor_type, "slope": slope}


@register
class Bilinear(Initializer):
    """The weights with which a deconvolution interpolates."""

    _init_weight = Initializer._init_bilinear


@register
class LSTMBias(Initializer):
    """Zeros, but for the forget gate, which is the second of four."""

    def __init__(self, forget_bias: float = 1.0) -> None:
        super().__init__(forget_bias=forget_bias)

    def _init_weight(self, name: str, arr: NDArray) -> None:
        arr[...] = 0
        arr[len(arr) // 4 : len(arr) // 4 * 2] = self._kwargs["forget_bias"]


class Load(NamesWhatItLacks):
    """Takes values from a dict or a file, and leaves the other parameters to `default_init`."""

    def __init__(self, param: Any, default_init: Callable[..., None] | None = None, verbose: bool = False) -> None:
        arrays = load(param) if isinstance(param, str | os.PathLike) else param
        self.param = {re.sub("^(arg|aux):", "", name): values for name, values in arrays.items()}
        self.default_init = default_init

    def __call__(self, name: str, arr: NDArray) -> None:
        if name not in self.param:
            if self.default_init is None:
                raise MXNetValueError(f"{name} is not among the loaded parameters, and there is no default_init")
            self.default_init(name, arr)
        elif self.param[name].shape != arr.shape:
            raise MXNetValueError(f"{name} has shape {arr.shape}, but was loaded with shape {self.param[name].shape}")
        else:
            arr[...] = self.param[name]


class Mixed(NamesWhatItLacks):
    """Leaves each parameter to the first initializer whose regular expression matches the start of its name."""

    def __init__(self, patterns: Sequence[str], initializers: Sequence[Callable[..., None]]) -> None:
        if len(patterns) != len(initializers):
            raise MXNetValueError(f"there are {len(patterns)} patterns but {len(initializers)} initializers")
        self.map = list(zip(map(re.compile, patterns), initializers, strict=True))

    def __call__(self, name: str, arr: NDArray) -> None:
        chosen = next((initializer for pattern, initializer in self.map if pattern.match(name)), None)
        if chosen is None:
            raise MXNetValueError(f"{name} matches no pattern; end the patterns with '.*'")
        chosen(name, arr)


def _noise(distribution: str, like: NDArray) -> sg.Tensor:
    if distribution == "uniform":
        return sg.random.uniform(like.shape, low=-1, high=1, device=like._tensor.device)
    if distribution not in ("normal", "gaussian"):
        raise MXNetValueError(f"the distribution is 'uniform', 'normal' or 'gaussian', not {distribution!r}")
    return sg.random.normal(like.shape, device=like._tensor.device)
