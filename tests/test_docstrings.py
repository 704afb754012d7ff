"""Every example in a docstring runs, and every public function has one."""

import doctest
import importlib
import inspect
import pkgutil

import pytest

import samegrad as sg
import samegrad.mxnet as mx
import samegrad.nn.functional as F

NAMES = [found.name for found in pkgutil.walk_packages(sg.__path__, "samegrad.") if "__main__" not in found.name]
SPACES = (sg, F, sg.nn.init, sg.nn.utils, sg.random, sg.distributed)
PUBLIC = {f"{space.__name__}.{name}": getattr(space, name) for space in SPACES for name in space.__all__}
PUBLIC = {name: member for name, member in PUBLIC.items() if inspect.isfunction(member) or member is sg.Tensor}
PUBLIC["samegrad.optim.SGD"] = sg.optim.SGD
PUBLIC |= {f"samegrad.nn.{name}": x for name in sg.nn.__all__ if inspect.isclass(x := getattr(sg.nn, name))}


def examples():
    """Each docstring once. A search by module alone would miss the members that give `samegrad` as theirs."""
    owners = [*PUBLIC.values(), *map(importlib.import_module, NAMES)]
    return {test.docstring: test for owner in owners for test in doctest.DocTestFinder().find(owner) if test.examples}


@pytest.mark.parametrize("example", examples().values(), ids=lambda example: example.name)
def test_example(example):
    example.globs = {"sg": sg, "F": F, "mx": mx}
    report = []
    assert not doctest.DocTestRunner(verbose=False).run(example, out=report.append).failed, "".join(report)


def test_every_public_function_has_an_example():
    assert [name for name, member in PUBLIC.items() if ">>> " not in (member.__doc__ or "")] == []
