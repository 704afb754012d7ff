"""Bad input raises the built-in type that a caller would catch, as a `samegrad.Error`, with the values in it."""

import operator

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
        "int(sg.asarray(sg.nan))": "nan",
        "int(sg.asarray(sg.inf))": "inf",
        "x[None].transpose(1, 2)": "swapaxes",
        "sg.concat([x, x.T])": r"\(3, 2\)",
        "sg.stack([])": "no tensors",
        "sg.broadcast_to(x, (3,))": "broadcast",
        "sg.pad(x, -1)": "negative",
        "sg.pad(x, 1, 'mirror')": "'mirror'",
        "sg.pad(x, 1, 'edge', constant_values=1)": "takes no constant_values",
        "sg.pad(x, 1, 'mean', stat_length=0)": "stat_length",
        "sg.pad(x[:0], 1, 'mean')": "empty axis",
        "sg.tril(x[0])": "no matrix",
        "sg.cumulative_sum(x)": "name the axis",
        "sg.diff(x, n=-1)": "negative",
        "sg.searchsorted(x, 1)": "one axis",
        "sg.searchsorted(x[0], 1, side='up')": "'up'",
        "sg.searchsorted(x[0], 1, sorter=sg.arange(2))": "sorter",
        "sg.nonzero(x[0, 0])": "0-d",
        "sg.repeat(x, [1, 2], axis=1)": "3 slices by 2",
        "sg.repeat(x, sg.asarray([1, -2]), axis=0)": "-2 times",
        "sg.roll(x, (1, 2, 3), axis=(0, 1))": "numbers differ",
        "sg.meshgrid(x[0], indexing='yx')": "'yx'",
        "sg.broadcast_shapes((2,), (3,))": "do not broadcast",
        "sg.tensordot(x, x, axes=1)": r"\(2, 3\)",
        "sg.tensordot(x, x, axes=3)": "3 axes",
        "sg.vecdot(x, x[:, :1])": r"\(2, 1\)",
        "sg.einsum('ij,jk', x, x)": "lengths of 'j'",
        "sg.einsum('ii', x[:1])": "lengths of 'i'",
        "sg.einsum('ij,jk', x)": "2 operands",
        "sg.einsum('')": "one operand",
        "sg.diff(x, prepend=x[0])": r"\(3,\) and \(2, 3\)",
        "sg.einsum('i', x)": "do not fit",
        "sg.einsum('ij->k', x)": "output",
        "sg.einsum('i.j', x)": "letters",
        "sg.finfo(sg.int32)": "int32",
        "sg.isdtype(sg.int32, 'whole')": "'whole'",
        "x.std(ddof=1, correction=1)": "one of them",
        "x.__array_namespace__(api_version='2099.12')": "2099.12",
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
        "x.astype('datetime64')": "datetime64",
        "sg.repeat(x, x[0], axis=1)": "integers",
        "sg.prod(x, dtype=sg.bool)": "bool",
        "sg.einsum(x, 'ij')": "string",
        "x[0.5:]": "slice",
        "len(x[0, 0])": "0-d",
        "sg.take(x, x)": "integers",
        "sg.asarray([None])": "None",
        "sg.Tensor([1])": "asarray",
        "sg.Device('cpu')": r"samegrad.device\(",
        "sg.zeros(2, 3)": "one tuple",
        "sg.max(x, x)": r"float32 and shape \(3,\)",
        "x.mean(dtype=sg.int32)": "int32",
        "sg.pad(x, 1, constant_values=(x[0, 0], 1))": "not tensors",
        "sg.pad(x, 1, 'linear_ramp', end_values=x[0, :2])": "not tensors",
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
        "sg.arange(0, 1, 1e-320)": "memory",
        "sg.arange(2**63)": "memory",
        "sg.pad(x, 2**25, 'wrap')": "out of memory",
        "sg.tile(x, (2**25, 2**25))": "out of memory",
        "sg.repeat(x, [2**50, 1], axis=0)": "out of memory",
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


def test_the_names_of_other_libraries_lead_to_ours():
    for name, ours in sg._SPELLINGS.items():
        with pytest.raises(AttributeError, match=f"use samegrad.{ours}"):
            getattr(sg, name)
        assert callable(operator.attrgetter(ours)(sg))
