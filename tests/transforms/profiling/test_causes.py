"""A profile says why a function was traced again."""

import pytest

import samegrad as sg

TABLE = None


@pytest.fixture(autouse=True)
def without_compiling(monkeypatch):
    monkeypatch.delitem(sg.device("cpu")._kernels, "compile")


def cause(step, *arguments, **keywords):
    with sg.profile() as p:
        step(*arguments, **keywords)
    return "; ".join(cause for each in p.compilations for cause in each.causes)


def leaf(request):
    x = sg.ones((2, 2))
    x.attach_grad(request)
    return x


X, Y = sg.ones((2, 2)), sg.ones((2, 2))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, ""),
        ({"x": sg.ones((3, 2))}, "argument x changed its shape from (2, 2) to (3, 2)"),
        ({"x": X.T}, "argument x changed its strides from (2, 1) to (1, 2)"),
        ({"x": leaf("add")}, "argument x changed its grad_req from 'null' to 'add'"),
        ({"x": 3}, "argument x changed from a tensor to 3"),
        ({"batch": {"y": [Y.astype(sg.int32)]}}, "argument batch['y'][0] changed its dtype from float32 to int32"),
        ({"batch": {"y": [X]}}, "argument batch['y'][0] is now the same tensor as another argument"),
        ({"batch": {"y": [X[...]]}}, "its arguments overlap in memory in another way"),
        ({"batch": {"y": [Y, Y]}}, "argument batch['y'] changed from a list of 1 to a list of 2"),
        ({"batch": None}, "argument batch changed from a dict of ('y',) to None"),
        ({"scale": 0.25}, "argument scale changed from 0.5 to 0.25"),
        ({"scale": X * 2}, "argument scale changed from 0.5 to a tensor"),
    ],
)
@pytest.mark.parametrize("by_keyword", [False, True])
def test_arguments(changes, expected, by_keyword):
    step = sg.jit(lambda x, batch, scale: x * scale)

    def call(arguments):
        return cause(step, **arguments) if by_keyword else cause(step, *arguments.values())

    first = {"x": X, "batch": {"y": [Y]}, "scale": 0.5}
    assert call(first) == "first call"
    assert expected in call(first | changes) if expected else not call(first)


def test_the_closest_trace_is_the_one_compared():
    step = sg.jit(lambda x, n: x * n)
    step(sg.ones(2), 1), step(sg.ones(3), 2)
    assert cause(step, sg.ones(2), 5) == "argument n changed from 1 to 5"
    with sg.record():
        assert cause(step, sg.ones(2), 5) == "it is now called inside record(), and was outside record()"
    assert "(x, n), by position or by keyword" in cause(step, sg.ones(2), n=5)


def test_rebinding(monkeypatch):
    bias = sg.ones(2)
    monkeypatch.setitem(globals(), "TABLE", sg.ones(2))
    step = sg.jit(lambda: TABLE + bias)
    step()
    bias = sg.zeros(2)
    assert cause(step) == "the variable bias was rebound to another tensor"
    monkeypatch.setitem(globals(), "TABLE", sg.ones(2))
    assert cause(step) == "the global TABLE was rebound to another tensor"


def test_an_attribute_that_hides_another():
    class Settings:
        scale = 1.0

    step, settings = sg.jit(lambda settings: X * settings.scale), Settings()
    step(settings)
    Settings.scale = 2.0
    assert cause(step, settings) == "Settings.scale changed from 1.0 to 2.0"
    settings.scale = 3.0
    assert cause(step, settings) == "Settings.scale was set"


def test_modules():
    model = sg.nn.Sequential(sg.nn.Linear(2, 2), sg.nn.Dropout(0.5))
    step = sg.jit(model)
    step(X)
    model.eval()
    assert cause(step, X) == "Dropout is now in eval mode"
    model[0].bias = sg.nn.Parameter(sg.zeros(2))
    assert cause(step, X) == "Linear.bias was rebound to another tensor"


def test_a_request():
    w = leaf("write")

    @sg.jit
    def step():
        with sg.record():
            loss = (w * w).sum()
        loss.backward()

    step()
    w.grad_req = "add"
    assert cause(step) == "a tensor that it uses changed its grad_req from 'write' to 'add'"


def test_a_stored_tensor():
    kept = []
    step = sg.jit(lambda x: kept.append(x * 2))
    step(X)
    assert "stored or rebound a tensor outside" in cause(step, X)
