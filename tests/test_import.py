"""`import samegrad` leaves the heavy parts for their first use, and nobody can tell."""

import pytest

import samegrad as sg
from tests.backends.cpu.running import output_of, start_python


def test_the_heavy_parts_load_on_first_use_even_inside_a_trace():
    code = """
import sys
import samegrad as sg
heavy = {"samegrad.nn", "samegrad.optim", "samegrad.random", "importlib.metadata", "samegrad._transforms.jit"}
assert not heavy & sys.modules.keys(), heavy & sys.modules.keys()
assert set(sg.__all__) <= set(dir(sg))
draw = sg.jit(lambda x: sg.nn.functional.dropout(x))
assert draw(sg.ones(64)).tolist() != draw(sg.ones(64)).tolist()
from samegrad import *
print(optim.SGD.__name__, callable(profile), heavy <= sys.modules.keys())
"""
    assert output_of(start_python(code)) == "SGD True True"


def test_a_name_that_does_not_exist():
    with pytest.raises(AttributeError, match="module 'samegrad' has no attribute 'jitt'"):
        sg.jitt  # noqa: B018
