"""A checkpoint: `PREFIX-symbol.json`, and the parameters of one epoch in `PREFIX-0001.params`."""

import operator
import os
from collections.abc import Mapping
from typing import Any, TypeAlias

from . import ndarray, symbol
from ._array import NDArray
from ._errors import MXNetTypeError, MXNetValueError
from .symbol import Symbol
from .symbol._symbol import checked_symbol

PathLike: TypeAlias = str | os.PathLike[str]
Arrays: TypeAlias = dict[str, NDArray]


def load_checkpoint(prefix: PathLike, epoch: int) -> tuple[Symbol, Arrays, Arrays]:
    """The symbol, the values of its arguments and those of its auxiliary states.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     mx.model.save_checkpoint(f"{folder}/net", 3, mx.sym.var("w"), {"w": mx.nd.ones(2)}, {})
    ...     net, arg_params, aux_params = mx.model.load_checkpoint(f"{folder}/net", 3)
    >>> net, list(arg_params), aux_params
    (<Symbol w>, ['w'], {})
    """
    weights = file_of(prefix, epoch)
    return symbol.load(f"{os.fspath(prefix)}-symbol.json"), *read_parameters(weights)


def load_params(prefix: PathLike, epoch: int) -> tuple[Arrays, Arrays]:
    """`load_checkpoint` without the symbol.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     mx.model.save_checkpoint(f"{folder}/net", 3, None, {}, {"mean": mx.nd.ones(2)})
    ...     [list(each) for each in mx.model.load_params(f"{folder}/net", 3)]
    [[], ['mean']]
    """
    return read_parameters(file_of(prefix, epoch))


def save_checkpoint(
    prefix: PathLike,
    epoch: int,
    symbol: Symbol | None,
    arg_params: Mapping[str, NDArray],
    aux_params: Mapping[str, NDArray] | None,
    remove_amp_cast: bool = True,
) -> None:
    """Write the files that `load_checkpoint` and MXNet read.

    >>> import os, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     mx.model.save_checkpoint(f"{folder}/net", 3, mx.sym.var("w"), {"w": mx.nd.ones(2)}, {})
    ...     sorted(os.listdir(folder))
    ['net-0003.params', 'net-symbol.json']
    """
    weights, net = file_of(prefix, epoch), None if symbol is None else checked_symbol(symbol, "symbol")
    write_parameters(weights, arg_params, aux_params)
    if net is not None:
        net.save(f"{os.fspath(prefix)}-symbol.json", remove_amp_cast)


def file_of(prefix: PathLike, epoch: int, extension: str = "params") -> str:
    if not isinstance(prefix, str | os.PathLike) or not hasattr(epoch, "__index__"):
        raise MXNetTypeError(f"a checkpoint takes a prefix and then an epoch's number, not {prefix!r} and {epoch!r}")
    return f"{os.fspath(prefix)}-{operator.index(epoch):04d}.{extension}"


def read_parameters(path: PathLike) -> tuple[Arrays, Arrays]:
    """The arguments and the auxiliary states. A name that has neither `arg:` nor `aux:` counts as an argument's."""
    saved = ndarray.load(path) or {}
    if not isinstance(saved, dict):
        raise MXNetValueError(f"{path} holds a list of arrays, but a model's parameters need names")
    states = {name.removeprefix("aux:"): x for name, x in saved.items() if name.startswith("aux:")}
    return {name.removeprefix("arg:"): x for name, x in saved.items() if not name.startswith("aux:")}, states


def read_arrays(path: PathLike) -> Arrays:
    """The arguments and the auxiliary states in one dict."""
    arguments, states = read_parameters(path)
    return arguments | states


def write_parameters(path: PathLike, arguments: Mapping[str, Any], states: Mapping[str, Any] | None) -> None:
    for given in (arguments, states or {}):
        if not isinstance(given, Mapping):
            raise MXNetTypeError(f"parameters must be a dict of arrays, not {type(given).__name__}")
    groups = {"arg": arguments, "aux": states or {}}
    ndarray.save(path, {f"{kind}:{name}": x for kind, group in groups.items() for name, x in group.items()})
