"""The workloads, each written once for every engine."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Operations(NamedTuple):
    """What a loss takes from an engine, beyond operators and methods."""

    tanh: Callable[..., Any]
    exp: Callable[..., Any]
    relu: Callable[..., Any]
    cross_entropy: Callable[..., Any]
    look_up: Callable[..., Any]


class Workload(NamedTuple):
    """`loss(operations, *parameters, *data)` is differentiated for the parameters."""

    loss: Callable[..., Any]
    parameters: list[NDArray[Any]]
    data: list[NDArray[Any]]
    grad_req: Literal["write", "add"] = "write"


def _normal(rng: np.random.Generator, *shape: int, scale: float = 1.0) -> NDArray[np.float32]:
    return (rng.standard_normal(shape) * scale).astype(np.float32)


def chain(rng: np.random.Generator) -> Workload:
    """300 operations on 16 numbers: the overhead per operation."""

    def loss(ops: Operations, x: Any, scale: Any, shift: Any) -> Any:
        for _ in range(100):
            x = ops.tanh(x * scale + shift)
        return x.sum()

    return Workload(loss, [_normal(rng, 16) for _ in range(3)], [])


def mlp(rng: np.random.Generator) -> Workload:
    """A 784-512-512-10 perceptron on a batch of 128: matrix products."""

    def loss(ops: Operations, w1: Any, b1: Any, w2: Any, b2: Any, w3: Any, b3: Any, x: Any, labels: Any) -> Any:
        return ops.cross_entropy(ops.relu(ops.relu(x @ w1 + b1) @ w2 + b2) @ w3 + b3, labels)

    parameters = []
    for inputs, outputs in ((784, 512), (512, 512), (512, 10)):
        parameters += [_normal(rng, inputs, outputs, scale=inputs**-0.5), _normal(rng, outputs, scale=0.1)]
    return Workload(loss, parameters, [_normal(rng, 128, 784), rng.integers(0, 10, 128)])


def pointwise(rng: np.random.Generator) -> Workload:
    """A formula over four million elements: memory traffic, and so fusion."""

    def loss(ops: Operations, x: Any, y: Any) -> Any:
        z = x * y
        return (ops.tanh(z) * ops.exp(-z * z) + 0.5 * x * x).sum()

    return Workload(loss, [_normal(rng, 1 << 22), _normal(rng, 1 << 22)], [])


def slices(rng: np.random.Generator) -> Workload:
    """A recurrent network over 256 slices of one array: the gradient of a slice."""

    def loss(ops: Operations, inputs: Any, weight: Any, state: Any) -> Any:
        for step in range(256):
            state = ops.tanh(inputs[step] + state @ weight)
        return (state * state).sum()

    return Workload(loss, [_normal(rng, 256, 32, 64), _normal(rng, 64, 64, scale=0.1)], [_normal(rng, 32, 64)])


def embedding(rng: np.random.Generator) -> Workload:
    """512 rows added to the gradient of a table of 200,000: the gradient of a gather."""

    def loss(ops: Operations, table: Any, rows: Any) -> Any:
        return ops.tanh(ops.look_up(table, rows)).sum()

    return Workload(loss, [_normal(rng, 200_000, 128)], [rng.integers(0, 200_000, 512)], grad_req="add")


WORKLOADS = {workload.__name__: workload for workload in (chain, mlp, pointwise, slices, embedding)}
