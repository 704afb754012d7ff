"""The workloads, each written once for every engine."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Operations(NamedTuple):
    """What a loss takes from an engine, beyond operators and methods."""

    tanh: Callable[..., Any]
    exp: Callable[..., Any]
    permute: Callable[..., Any]
    look_up: Callable[..., Any]
    functional: Any
    """The engine's `nn.functional`."""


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
        relu = ops.functional.relu
        return ops.functional.cross_entropy(relu(relu(x @ w1 + b1) @ w2 + b2) @ w3 + b3, labels)

    parameters = []
    for inputs, outputs in ((784, 512), (512, 512), (512, 10)):
        parameters += [_normal(rng, inputs, outputs, scale=inputs**-0.5), _normal(rng, outputs, scale=0.1)]
    return Workload(loss, parameters, [_normal(rng, 128, 784), rng.integers(0, 10, 128)])


def cnn(rng: np.random.Generator) -> Workload:
    """Two convolutions with pooling, on 32 images of 32 by 32."""

    def loss(ops: Operations, first: Any, second: Any, head: Any, x: Any, labels: Any) -> Any:
        layers = ops.functional
        for filters in (first, second):
            x = layers.max_pool2d(layers.relu(layers.conv2d(x, filters, padding=1)), 2)
        return layers.cross_entropy(x.reshape((32, 4096)) @ head, labels)

    filters = [_normal(rng, 32, 3, 3, 3, scale=0.2), _normal(rng, 64, 32, 3, 3, scale=0.06)]
    head = _normal(rng, 4096, 10, scale=0.015)
    return Workload(loss, [*filters, head], [_normal(rng, 32, 3, 32, 32), rng.integers(0, 10, 32)])


def transformer(rng: np.random.Generator) -> Workload:
    """Two causal blocks of width 128 with four heads, on 16 sequences of 64 tokens."""
    batch, length, width, heads, vocabulary = 16, 64, 128, 4, 256

    def block(ops: Operations, x: Any, query: Any, key: Any, value: Any, mix: Any, up: Any, down: Any) -> Any:
        layers, swap = ops.functional, (0, 2, 1, 3)
        normal = layers.layer_norm(x, (width,))
        split = [ops.permute((normal @ w).reshape((batch, length, heads, -1)), swap) for w in (query, key, value)]
        attended = layers.scaled_dot_product_attention(*split, is_causal=True)
        x = x + ops.permute(attended, swap).reshape((batch, length, width)) @ mix
        return x + layers.gelu(layers.layer_norm(x, (width,)) @ up, approximate="tanh") @ down

    def loss(ops: Operations, table: Any, head: Any, *rest: Any) -> Any:
        *weights, tokens, labels = rest
        x = block(ops, block(ops, table[tokens], *weights[:6]), *weights[6:])
        logits = ops.functional.layer_norm(x, (width,)) @ head
        return ops.functional.cross_entropy(logits.reshape((-1, vocabulary)), labels)

    sides = [(width, vocabulary), *2 * [*4 * [(width, width)], (width, 4 * width), (4 * width, width)]]
    parameters = [_normal(rng, vocabulary, width), *(_normal(rng, *each, scale=each[0] ** -0.5) for each in sides)]
    tokens, labels = rng.integers(0, vocabulary, (batch, length)), rng.integers(0, vocabulary, batch * length)
    return Workload(loss, parameters, [tokens, labels])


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


WORKLOADS = {workload.__name__: workload for workload in (chain, mlp, cnn, transformer, pointwise, slices, embedding)}
