"""The part of samegrad that random programs use, written again from the manual. It imports only NumPy.

A tensor is a NumPy array of *places* in a memory, so NumPy settles what each view, subscript and broadcast means.
A write gives the memory a new vector. `jit` and `checkpoint` do nothing.
"""

import functools
import math

import numpy as np

from . import calculus
from .calculus import State, Vector


class Memory:
    """For a leaf, `grads` lists what its gradient may be: two things if it is open whether a pass has reached it."""

    __slots__ = ("grads", "leaf", "request", "vector", "whole")

    def __init__(self, vector):
        self.vector, self.leaf = vector, None
        self.whole = True  # or else it stands for a view of more memory, which no write through it can refill


class Tensor:
    __slots__ = ("detached", "memory", "places")

    def __init__(self, memory, places, detached=False):
        self.memory, self.places, self.detached = memory, places, detached

    @property
    def shape(self):
        return self.places.shape

    def numpy(self):
        return self.memory.vector.data[self.places]

    def read(self, shape=None):
        vector, places = self.memory.vector, self.places
        vector = Vector(vector.data) if self.detached else vector
        if shape is not None and shape != places.shape:
            places = places + np.zeros(shape, int)
        elif places is _dense(places.shape) and places.size == len(vector.data):
            return vector if State.recording or not vector.tracked else Vector(vector.data)
        return calculus.take(vector, places.ravel())

    def moved(self, places):
        """A view if NumPy has made one, and else a copy."""
        view = Tensor(self.memory, np.asarray(places), self.detached)
        return view if places.ndim == 0 or np.may_share_memory(places, self.places) else view.copy()

    def __getitem__(self, key):
        return self.moved(self.places[key])

    def __setitem__(self, key, value):
        memory, places = self.memory, np.asarray(self.places[key])
        value = _tensor(value)
        if value.memory is memory and not value.detached and np.array_equal(value.places, places):
            return  # the end of `x[i] += v`
        old, size = memory.vector, len(memory.vector.data)
        sources = np.arange(size)
        sources[places.ravel()] = np.arange(size, size + places.size)
        new = value.read(places.shape)
        refills = key is ... and places.size == size and memory.whole
        with calculus.recording(State.recording or not refills):  # what is not overwritten keeps its tape
            memory.vector = calculus.take(calculus.join(old, new), sources)
        memory.vector.loose = True
        if memory.leaf is not None:
            with record():
                memory.vector = Vector(memory.vector.data, (memory.leaf,), lambda g, at: g)

    def __add__(self, other):
        return _binary(calculus.add, self, other)

    def __mul__(self, other):
        return _binary(calculus.multiply, self, other)

    def __sub__(self, other):
        return self + other * -1

    def __truediv__(self, other):
        return self * _unary(calculus.reciprocal, _tensor(other))

    def __matmul__(self, other):
        left, right = self[None] if len(self.shape) == 1 else self, other[:, None] if len(other.shape) == 1 else other
        return reshape((left[..., None] * right[..., None, :, :]).sum(-2), np.shape(self.places @ other.places)).copy()

    __radd__, __rmul__ = __add__, __mul__

    def _become(self, result):
        self[...] = result
        return self

    def __iadd__(self, other):
        return self._become(self + other)

    def __isub__(self, other):
        return self._become(self - other)

    def __imul__(self, other):
        return self._become(self * other)

    def __itruediv__(self, other):
        return self._become(self / other)

    def sum(self, axis=None, keepdims=False):
        kept = self.places.sum(axis, keepdims=True).shape
        places = _dense(kept) + np.zeros(self.shape, int)
        vector = calculus.spread(self.read(), places.ravel(), math.prod(kept))
        return _new(vector, kept if keepdims else np.squeeze(_dense(kept), axis).shape)

    def copy(self):
        return _new(self.read(), self.shape)

    def detach(self):
        return Tensor(self.memory, self.places, detached=True)

    def attach_grad(self, request, buffer=None):
        memory = self.memory
        if request != "null":
            memory.vector = memory.leaf = calculus.variable(memory.vector)
            memory.request, memory.grads = request, [buffer.numpy()]
            LEAVES.append(self)

    def zero_grad(self):
        self.memory.grads = [np.zeros(self.shape)]

    grad_req = property(fset=lambda self, request: setattr(self.memory, "request", request))


LEAVES = []


@functools.cache
def _dense(shape):
    return np.arange(math.prod(shape)).reshape(shape)


def _new(vector, shape):
    return Tensor(Memory(vector), _dense(shape))


def _tensor(x):
    return x if isinstance(x, Tensor) else asarray(x)


def _unary(function, x):
    return _new(function(x.read()), x.shape)


def _binary(function, x, y):
    y = _tensor(y)
    shape = np.broadcast(x.places, y.places).shape
    return _new(function(x.read(shape), y.read(shape)), shape)


def _rearranged(function, tensors):
    """What NumPy's function of a list of arrays gives, if it only moves their elements about."""
    vectors, places, start = [x.read() for x in tensors], [], 0
    for x in tensors:
        places.append(_dense(x.shape) + start)
        start += x.places.size
    return Tensor(Memory(calculus.join(*vectors)), function(places)).copy()


def asarray(x, copy=None):
    return x.copy() if isinstance(x, Tensor) else _new(Vector(np.array(x, float).ravel()), np.shape(x))


sin, cos, exp, tanh = (functools.partial(_unary, f) for f in (calculus.sin, calculus.cos, calculus.exp, calculus.tanh))
sum = Tensor.sum


def mean(x):
    return x.sum() / x.places.size


def concat(tensors, axis=0):
    return _rearranged(lambda places: np.concatenate(places, axis), tensors)


def stack(tensors, axis=0):
    return _rearranged(lambda places: np.stack(places, axis), tensors)


def pad(x, width):
    return _rearranged(lambda places: np.pad(places[0], width, constant_values=places[1]), [x, asarray(0)])


def permute_dims(x, order):
    return x.moved(x.places.transpose(order))


def reshape(x, shape):
    return x.moved(x.places.reshape(shape))


def flip(x, axis):
    return x.moved(np.flip(x.places, axis))


def broadcast_to(x, shape):
    return x.moved(np.broadcast_to(x.places, shape))


def stop_gradient(x):
    return _unary(lambda x: Vector(x.data, (x,), lambda g, at: None), x)


record, pause = functools.partial(calculus.recording, True), functools.partial(calculus.recording, False)


def jit(function):
    return function


checkpoint = jit


def backward(heads, head_gradients, retain_graph=False):
    with record():
        vectors = [head.read() for head in heads]
    cotangents = [_tensor(1 if g is None else g).read(y.shape) for y, g in zip(heads, head_gradients, strict=True)]
    surely, perhaps = calculus.ancestors(vectors, loosely=False), calculus.ancestors(vectors)
    totals = calculus.gradients(vectors, cotangents, [x.memory.leaf for x in LEAVES])
    for x, total in zip(LEAVES, totals, strict=True):
        memory, total = x.memory, total.data.reshape(x.shape)
        if memory.request == "add":
            memory.grads = [grad + total for grad in memory.grads]
        elif memory.leaf in surely or total.any():
            memory.grads = [total]
        elif memory.leaf in perhaps:
            memory.grads = [total, *memory.grads]


class _Call:
    """A function's results, as recorded from its arguments on. It returns a tensor or a tuple of them."""

    def __init__(self, function, primals, has_aux):
        self.shapes = [x.shape for x in primals]
        self.inputs = [calculus.variable(x.read()) for x in primals]
        with record():
            result = function(*map(_new, self.inputs, self.shapes))
            result, *aux = result if has_aux else (result,)
            self.several = isinstance(result, tuple)
            self.outputs = self.listed(result)
            self.heads = [y.read() for y in self.outputs]
        self.result, self.aux = self.nested([y.copy() for y in self.outputs]), [y.copy() for y in aux]

    def listed(self, tree):
        return list(tree) if self.several else [tree]

    def nested(self, tensors):
        return tuple(tensors) if self.several else tensors[0]

    def derived(self, vector, shape, given):
        return _new(calculus.same(vector, *self.heads, *self.inputs, *given, loose=True), shape)

    def pull_back(self, cotangent):
        given = [g.read() for g in self.listed(cotangent)]
        totals = calculus.gradients(self.heads, given, self.inputs)
        return tuple(self.derived(total, shape, given) for total, shape in zip(totals, self.shapes, strict=True))


def vjp(function, *primals, has_aux=False):
    call = _Call(function, primals, has_aux)
    return call.result, call.pull_back, *call.aux


def jvp(function, primals, tangents, has_aux=False):
    call = _Call(function, primals, has_aux)
    given = [t.read() for t in tangents]
    with record():
        probes = [calculus.variable(Vector(np.ones(len(head.data)))) for head in call.heads]
        pulled = calculus.gradients(call.heads, probes, call.inputs)
    slopes = calculus.gradients(pulled, given, probes)
    slopes = [call.derived(slope, y.shape, given) for slope, y in zip(slopes, call.outputs, strict=True)]
    return call.result, call.nested(slopes), *call.aux


def value_and_grad(function, argnums, has_aux=False):
    def both(*arguments):
        value, pull_back, *aux = vjp(function, *arguments, has_aux=has_aux)
        totals = pull_back(asarray(1))
        wanted = totals[argnums] if isinstance(argnums, int) else tuple(totals[at] for at in argnums)
        return ((value, *aux) if has_aux else value), wanted

    return both


def grad(function, argnums, has_aux=False):
    def gradient(*arguments):
        value, wanted = value_and_grad(function, argnums, has_aux)(*arguments)
        return (wanted, value[1]) if has_aux else wanted

    return gradient


class custom_vjp:  # noqa: N801 - it stands for a function
    """Of a function with one result, whose `fwd` gets that result by calling it."""

    def __init__(self, function):
        self.function, self.answer = function, None

    def defvjp(self, fwd, bwd):
        self.fwd, self.bwd = fwd, bwd

    def __call__(self, *arguments):
        if self.answer is not None:
            return self.answer
        with pause():
            plain = self.function(*arguments)
        parts = {}

        def rule(g, at):
            if g not in parts:
                parts[g] = self.bwd(tuple(x.copy() for x in residuals), _new(g, plain.shape))
            return parts[g][at] and parts[g][at].read()

        vector = Vector(plain.numpy().ravel(), tuple(x.read() for x in arguments), rule, loose=True)
        self.answer = _new(vector, plain.shape)
        residuals = [x.copy() for x in self.fwd(*arguments)[1]]
        self.answer = None
        return _new(vector, plain.shape)
