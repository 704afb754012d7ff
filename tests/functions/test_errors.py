"""Bad input raises the built-in type that a caller would catch, as a `samegrad.Error`, with the values in it."""

import numpy as np
import pytest

import samegrad as sg
from tests.autograd.leaves import assert_equal, refused

MISTAKES = {
    ValueError: {
        "x + sg.ones(2)": r"\(2, 3\) and \(2,\)",
        "x @ x": r"\(2, 3\) and \(2, 3\)",
        "x.reshape(4, -1)": r"\(4, -1\)",
        "x.sum((0, 0))": "repeated",
        "x.sum(2)": "axis 2",
        "x[:0].max()": "nothing",
        "x[::0]": "step",
        "x.item()": r"\(2, 3\)",
        "bool(x)": "ambiguous",
        "sg.concat([x, x.T])": r"\(3, 2\)",
        "sg.stack([])": "no tensors",
        "sg.broadcast_to(x, (3,))": "broadcast",
        "sg.pad(x, -1)": "negative",
        "sg.pad(x, 1, 'mean')": "'mean'",
        "sg.boolean_mask(x, sg.ones(3))": r"\(3,\)",
        "sg.zeros(-1)": "negative",
        "sg.zeros(1, device='abacus')": "abacus",
        "sg.arange(0, 1, 0)": "step",
        "sg.asarray([[1], [1, 2]])": "cannot make a tensor",
        "sg.asarray(300, dtype=sg.int8)": "300",
    },
    TypeError: {
        "x + 'a'": "str",
        "x & x": "float32",
        "x.sum(0.5)": "0.5",
        "x.astype('complex64')": "complex64",
        "x[0.5:]": "slice",
        "len(x[0, 0])": "0-d",
        "sg.take(x, x)": "integers",
        "sg.asarray([None])": "None",
        "sg.Tensor([1])": "asarray",
    },
    IndexError: {
        "x[0, 0, 0]": "too many",
        "x[..., ...]": "ellipsis",
        "x[0.5]": "0.5",
        "x[x]": "float32",
        "x[x.T > 0]": r"\(3, 2\)",
        "x[[0, 1], [0, 1, 2]]": "broadcast",
        "x[np.array(2), []]": "index 2",
        "x.sum(2)": "axis 2",
        "sg.boolean_mask(x, sg.ones(0))": r"\(0,\)",
    },
    MemoryError: {
        "sg.zeros(2**50)": "out of memory",
        "sg.zeros((2**40, 2**40))": "memory",
        "sg.zeros((0, 2**70))": "memory",
        "sg.broadcast_to(x, (2**62, 2, 3))": "memory",
        "sg.broadcast_to(x, (2**48, 2, 3)) + 1": "out of memory",
        "sg.asarray(np.broadcast_to(0.0, 2**50), sg.float32)": "out of memory",
        "sg.arange(2**50)": "out of memory",
        "sg.pad(x, 2**25, 'wrap')": "out of memory",
        "sg.random.normal(2**55)": "out of memory",
    },
}


@pytest.mark.parametrize(
    ("kind", "source"), [(kind, source) for kind, sources in MISTAKES.items() for source in sources]
)
def test_a_mistake_is_explained_and_the_process_carries_on(device, kind, source):
    x = sg.ones((2, 3))
    with refused(kind, MISTAKES[kind][source]):
        eval(source, {"sg": sg, "np": np, "x": x})
    assert_equal(x + x, np.full((2, 3), 2))
