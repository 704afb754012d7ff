"""Run one story twice, with the plain functions and with compiled ones, and compare all that it looks at."""

import functools
import types

import numpy as np

import samegrad as sg


def tensor(*shape, seed=0):
    return sg.asarray(np.random.default_rng(seed).normal(size=shape).astype(np.float32))


def leaf(*shape, seed=0, request="write"):
    x = tensor(*shape, seed=seed)
    x.attach_grad(request)
    return x


def counted(function):
    """A compiled function, and a list that grows whenever it is traced."""
    traces = []

    @functools.wraps(function)
    def counting(*arguments, **keywords):
        traces.append(None)
        return function(*arguments, **keywords)

    return sg.jit(counting), traces


def outcome(action):
    """What it returns, or the type of the error that it raises."""
    try:
        return action()
    except sg.Error as error:
        return type(error)


def seen(value):
    if isinstance(value, sg.Tensor):
        return [value.numpy(), value.grad_req, seen(value.grad)]
    if isinstance(value, dict):
        return [list(value), seen(list(value.values()))]
    return [seen(item) for item in value] if isinstance(value, list | tuple) else value


def assert_same(compiled, plain, where=""):
    if isinstance(plain, list):
        assert len(compiled) == len(plain), where
        for at, pair in enumerate(zip(compiled, plain, strict=True)):
            assert_same(*pair, f"{where}[{at}]")
    elif isinstance(plain, np.ndarray):
        np.testing.assert_allclose(compiled, plain, rtol=1e-4, atol=1e-5, strict=True, err_msg=where)
    else:
        assert compiled == plain, where


def story(teller):
    """Make a test of a generator that takes `jit` and yields what to compare."""
    assert isinstance(teller, types.FunctionType)

    def test():
        runs = []
        for jit in (sg.jit, lambda function: function):
            sg.random.seed(0)
            runs.append([seen(value) for value in teller(jit)])
        assert runs[1]
        assert_same(*runs)

    return test
