"""The function under test, as one from a list of float tensors to another."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..._arrays import threefry
from ..._autograd.tensor import Tensor
from ..._devices.accuracy import Host
from ..._functions.conversion import asarray
from ...contract.errors import InvalidTypeError
from .. import trees
from ..derivatives import vjp


class Subject:
    """`values` and `names` are those of its inputs. Each call draws the same random bits, from `stream` on."""

    def __init__(
        self, function: Callable[[list[Tensor]], Any], inputs: list[Tensor], names: list[str], stream: tuple[int, int]
    ) -> None:
        self._function = function
        self._stream = stream
        self.devices = [x.device for x in inputs]
        self.values = [x.numpy() for x in inputs]
        self.names = names

    @staticmethod
    def of(fun: Callable[..., Any], arguments: tuple[Any, ...], stream: tuple[int, int]) -> Subject:
        leaves: list[Any] = []
        structure = trees.flatten(arguments, leaves)
        places = [at for at, x in enumerate(leaves) if _is_float(x)]
        if not places:
            raise InvalidTypeError("gradcheck needs a float tensor among its inputs; make one with samegrad.asarray")

        def function(floats: list[Tensor]) -> Any:
            given = dict(zip(places, floats, strict=True))
            return fun(*trees.unflatten(structure, (given.get(at, x) for at, x in enumerate(leaves))))

        paths = list(_paths(structure, "inputs"))
        return Subject(function, [leaves[at] for at in places], [paths[at] for at in places], stream)

    def __call__(self, tensors: list[Tensor]) -> list[Tensor]:
        threefry.move_to(*self._stream)
        leaves: list[Any] = []
        trees.flatten(self._function(tensors), leaves)
        return list(filter(_is_float, leaves))

    def tensors(self, values: Sequence[Host]) -> list[Tensor]:
        """New tensors on the devices of the inputs."""
        return [asarray(x, device=device) for x, device in zip(values, self.devices, strict=True)]

    def evaluate(self, values: Sequence[Host]) -> list[Host]:
        return [y.numpy() for y in self(self.tensors(values))]

    def derivative(self, heads: list[Tensor]) -> Subject:
        """The gradient as a function of the inputs and of these head gradients."""
        count = len(self.values)
        return Subject(
            lambda given: vjp(self, given[:count])[1](given[count:]),
            self.tensors(self.values) + heads,
            self.names + [f"the head gradient of result {at}" for at in range(len(heads))],
            self._stream,
        )


def _is_float(x: Any) -> bool:
    return isinstance(x, Tensor) and x.dtype.kind == "f"


def _paths(structure: trees.Structure, path: str) -> Iterator[str]:
    if structure is None:
        yield path
    else:
        for at, inner in enumerate(structure[2]):
            yield from _paths(inner, f"{path}[{structure[1][at] if structure[1] else at!r}]")
