"""Nested containers come apart and go together again."""

import dataclasses
from collections import OrderedDict, defaultdict, namedtuple

import pytest

from samegrad._transforms import trees
from tests.autograd.leaves import refused

Pair = namedtuple("Pair", "first second")


@dataclasses.dataclass(frozen=True, slots=True)
class Layer:
    weight: object
    bias: object = None


SHAPES = [
    lambda a, b: [a, (b,), [], None],
    lambda a, b: {"z": a, 3: {"y": b}},
    lambda a, b: OrderedDict(z=a, y=b),
    lambda a, b: defaultdict(list, z=a, y=[b]),
    lambda a, b: Pair(a, Layer(b)),
]


@pytest.mark.parametrize("build", SHAPES)
def test_a_tree_is_rebuilt_with_its_types_and_order(build):
    leaves = []
    structure = trees.flatten(build(1, "text"), leaves)
    assert leaves == [1, "text"]
    assert repr(trees.unflatten(structure, iter([2, 3]))) == repr(build(2, 3))


def test_structures_are_keys_that_tell_trees_apart():
    assert len({trees.flatten(build(value, value), []) for build in SHAPES for value in (1, 2)}) == len(SHAPES)


def test_a_like_tree_may_order_its_keys_otherwise_and_use_lists_for_tuples():
    structure = trees.flatten({"a": (0, 0), "b": 0}, [])
    assert trees.flatten_like(structure, {"b": 3, "a": [1, 2]}, "tangents") == [1, 2, 3]


@pytest.mark.parametrize(
    "other", [1, [1], {"b": [1]}, {"a": 1}, {"a": [1, 2]}, {"a": [[1]]}, {"a": [1], "b": 2}], ids=str
)
def test_an_unlike_tree_is_refused(other):
    with refused(TypeError, "the tangents do not have the right structure"):
        trees.flatten_like(trees.flatten({"a": [0]}, []), other, "tangents")
