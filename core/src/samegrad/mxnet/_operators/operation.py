"""An operator with its parameters: what a node of a symbol holds, and what a call of `mx.nd` runs."""

from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import samegrad as sg

from ...contract import DType, Shape
from .._errors import MXNetValueError, UnsupportedError
from .description import Operator
from .parameters import written
from .reaching import reaching

MOST_ENDS = 1_000_000
"""The most inputs or outputs of one operation."""

_REMEMBERED_SHAPES = 64


class Operation:
    """Raises an error that lists `operator.problems`, if there are any.

    `inputs` is the number of inputs, which a variadic operator needs where the parameters do not state it.
    """

    def __init__(self, operator: Operator, attributes: Mapping[str, Any], inputs: int | None = None) -> None:
        self.operator = operator
        self.values, problems = operator.read(attributes, inputs)
        if problems:
            raise UnsupportedError(f"{operator.name}: {'; '.join(problems)}")
        self._given = [name for name in self.values if name in attributes or name == operator.count]
        self._p = SimpleNamespace(**self.values)
        self._results: dict[tuple[Shape, ...], list[Shape]] = {}
        self.inputs = self._input_names()
        """The names of the inputs, of which the last `operator.auxiliary` are auxiliary states."""
        outputs = operator.outputs(self._p) if operator.outputs else ("output",)
        self.outputs = self._numbered("output", outputs) if isinstance(outputs, int) else tuple(outputs)
        """The names of the outputs. MXNet's hidden outputs, which no symbol can refer to, do not exist here."""

    def attributes(self) -> dict[str, str]:
        """The parameters that were given, as a symbol file holds them."""
        known = self.operator.parameters
        stated = [name for name in self._given if self.values[name] is not None or known[name].default is not None]
        return {name: written(self.values[name]) for name in stated}

    @property
    def lacks_batch_size(self) -> bool:
        """Whether it creates an array whose `shape` leaves a length open, as the initial state of an RNN does."""
        return not self.inputs and self._open_length in (self.values.get("shape") or ())

    def with_shape(self, shape: Shape) -> "Operation":
        """The operation with its open lengths filled in."""
        return Operation(self.operator, {**self.attributes(), "shape": shape})

    def infer_shapes(self, given: Sequence[Shape | None]) -> tuple[list[Shape | None], list[Shape] | None]:
        """The shapes of the inputs, completed as far as possible, and of the outputs, or None if they stay unknown.

        None stands for an unknown shape. Shapes that contradict each other raise an error.
        """
        self._check_count(len(given))
        try:
            shapes = self._completed(given)
            known = None not in shapes and not self.lacks_batch_size
            return shapes, self._output_shapes(shapes) if known else None
        except MXNetValueError as error:
            listed = ", ".join(f"{name} {shape}" for name, shape in zip(self.inputs[:8], given, strict=False) if shape)
            raise MXNetValueError(f"{self.operator.name}{listed and ' of '}{listed}: {error}") from None

    def infer_dtypes(self, given: Sequence[DType | None]) -> tuple[list[DType], list[DType]]:
        """The dtypes of the inputs and of the outputs. An unknown input gets the data's, and indices get float32."""
        chosen, indices = self.values.get("dtype"), range(len(given))[self.operator.constants or slice(0)]
        known = [each for at, each in sorted(enumerate(given), key=lambda pair: pair[0] in indices) if each is not None]
        usual = known[0] if known else sg.float32
        other = self.operator.weight_dtype(self._p, usual) if self.operator.weight_dtype else usual
        guesses = [sg.float32 if at in indices else other if at else usual for at in range(len(given))]
        inputs = [guess if each is None else each for each, guess in zip(given, guesses, strict=True)]
        usual = inputs[0] if inputs else usual
        outputs = self.operator.dtype(self._p, *inputs) if self.operator.dtype else usual if chosen is None else chosen
        return inputs, outputs if isinstance(outputs, list) else [outputs] * len(self.outputs)

    def __call__(
        self, inputs: Sequence[sg.Tensor], training: bool = False, device: sg.Device | None = None
    ) -> list[sg.Tensor]:
        """The outputs. `device` is where an operation without inputs puts them."""
        operator, key = self.operator, tuple([x.shape for x in inputs])
        shapes = self._results.get(key) or self._first_result(key)
        keywords = self.values
        if operator.supplied:
            offered = {"training": training, "device": inputs[0].device if inputs else device, "result": shapes[0]}
            keywords = keywords | {name: offered[name] for name in operator.supplied}
        result = operator.function(*inputs, **keywords)
        outputs = [result] if isinstance(result, sg.Tensor) else list(result)
        if operator.constants:
            outputs = reaching(outputs, inputs[operator.constants])
        return outputs if operator.numpy else [y if y.ndim else sg.reshape(y, (1,)) for y in outputs]

    @property
    def _open_length(self) -> int:
        return -1 if self.operator.numpy else 0

    def _first_result(self, key: tuple[Shape, ...]) -> list[Shape]:
        shapes = self.infer_shapes(key)[1]
        if shapes is None:
            raise MXNetValueError(f"{self.operator.name}: nothing fixes the open length of {self.values['shape']}")
        if len(self._results) >= _REMEMBERED_SHAPES:
            self._results.clear()
        self._results[key] = shapes
        return shapes

    def _input_names(self) -> tuple[str, ...]:
        operator = self.operator
        names = operator.inputs(self._p) if operator.inputs else None
        if names is None and operator.count:
            return self._numbered("arg", self.values[operator.count])
        return tuple(operator.slots if names is None else names)

    def _numbered(self, stem: str, count: int) -> tuple[str, ...]:
        if not 0 < count <= MOST_ENDS:
            raise MXNetValueError(f"{self.operator.name} takes from 1 to {MOST_ENDS} inputs and outputs, not {count}")
        return tuple([f"{stem}{at}" for at in range(count)])

    def _check_count(self, count: int) -> None:
        if count != len(self.inputs):
            names = ", ".join(self.inputs[:8])
            raise MXNetValueError(f"{self.operator.name} takes {len(self.inputs)} inputs ({names}), not {count}")

    def _completed(self, given: Sequence[Shape | None]) -> list[Shape | None]:
        operator, shapes = self.operator, list(given)
        if operator.alike and shapes[0] is None:
            shapes[0] = next((each for each in shapes if each is not None), None)
        if not shapes or shapes[0] is None:
            return shapes
        rule = operator.weights or operator.labels
        wanted = [shapes[0]] * len(shapes) if operator.alike else rule(self._p, shapes[0]) if rule else ()
        for at, shape in zip(range(1, len(shapes)), wanted, strict=False):
            if shapes[at] is None:
                shapes[at] = shape
            elif shape is not None and shapes[at] != shape and not operator.labels:
                raise MXNetValueError(f"{self.inputs[at]} must have the shape {shape}")
        return shapes

    def _output_shapes(self, inputs: Sequence[Any]) -> list[Shape]:
        result = self.operator.shape(self._p, *inputs) if self.operator.shape else inputs[0]
        shapes = result if isinstance(result, list) else [result] * len(self.outputs)
        if any(length < 0 for shape in shapes for length in shape):
            raise MXNetValueError(f"the output would have the shape {shapes[0]}")
        return shapes if self.operator.numpy else [shape or (1,) for shape in shapes]
