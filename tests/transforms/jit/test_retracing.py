"""A compiled function is traced again exactly when a trace no longer stands for the call."""

import contextvars
import copy
import pickle
import types

import numpy as np
import pytest

import samegrad as sg

from .comparing import counted, leaf, story, tensor

SCALE = None


def test_values_and_offsets_need_no_new_trace():
    double, traces = counted(lambda x: x * 2)
    data = tensor(6, 3)
    for start in (0, 2, 4):
        np.testing.assert_array_equal(double(data[start : start + 2]).numpy(), data.numpy()[start : start + 2] * 2)
    assert len(traces) == 1


def test_shapes_strides_dtypes_and_devices():
    double, traces = counted(lambda x: x * 2)
    x = tensor(3, 3)
    variants = [x, x[:], x[:2], x.T, x[::-1], x.astype(sg.float64), x.to_device("cpu"), sg.broadcast_to(x[0], (3, 3))]
    for each in variants * 2:
        result = double(each)
        np.testing.assert_array_equal(result.numpy(), each.numpy() * 2, strict=True)
        assert result.device is each.device
    assert len(traces) == len(variants)


def test_other_arguments_count_by_type_and_bits():
    show, traces = counted(lambda value: repr(value))
    values = [1, 1.0, True, 0.0, -0.0, float("nan"), "1", None, np.float32(1), (1,), [1], slice(1), slice(1.0), {1}]
    values += [np.ones(2), np.zeros(2), np.ones(2, np.float32), {"a": 1}, {"b": 1}]
    assert [show(value) for value in values * 2] == [repr(value) for value in values * 2]
    assert len(traces) == len(values)


def test_keywords_are_not_taken_for_a_dict():
    describe = sg.jit(lambda *arguments, **keywords: (len(arguments), len(keywords)))
    assert describe({"self": 1}) == (1, 0)
    assert describe(self=1) == (0, 1)


def test_the_default_device():
    make = sg.jit(lambda: sg.ones(2))
    here = sg.device()
    assert make().device is here
    with sg.default_device("cpu"):
        assert make().device is sg.device("cpu")
    assert make().device is here


def test_a_function_that_sets_the_default_device():
    here = sg.device()
    choose = sg.jit(lambda: sg.set_default_device(here))
    for _ in range(2):
        fresh = contextvars.Context()  # in which no `with` block has chosen a device
        try:
            fresh.run(choose)
            assert fresh.run(sg.device) is here
        finally:
            sg.set_default_device(None)


@story
def test_aliasing_among_arguments(jit):
    @jit
    def bump(a, b):
        a += 1
        return a * b

    x, y = tensor(6), tensor(6, seed=1)
    for pair in [(x[:3], y[:3]), (x[:3], x[3:]), (x[:3], x[1:4]), (x[1:4], x[:3]), (x[2:5], x[3:]), (x, x), (x, y)] * 2:
        yield bump(*pair), x, y
    yield bump(x[::2], x[1::2]), bump(x, x.detach()), bump(x, x[::-1]), x


@story
def test_an_argument_that_is_also_closed_over(jit):
    state = tensor(4)

    @jit
    def bump(x):
        state[...] += 1
        return x * 2

    @jit
    def spoil(x):
        x += 1
        return state * 2

    for x in [tensor(4, seed=1), state, tensor(4, seed=2), state, state[::-1], state[::-1], state.detach()]:
        yield bump(x), spoil(x), x, state


@story
def test_requests_of_closed_over_tensors_and_of_arguments(jit):
    w, v, anchor = tensor(3), tensor(3, seed=1), leaf(3, seed=2)

    @jit
    def step(v):
        with sg.record():
            loss = (w * v * anchor).sum()
        loss.backward()

    for first, second in [("null", "null"), ("write", "null"), ("add", "add"), ("null", "write"), ("add", "null")] * 2:
        w.grad_req, v.grad_req = first, second
        yield step(v), step(v), w, v, anchor
    for _ in range(2):
        w.attach_grad("add", buffer=tensor(3, seed=3))
        v.attach_grad("add", buffer=tensor(3, 2)[:, 1])
        yield step(v), w, v


def test_one_trace_serves_any_leaf_that_is_an_argument():
    def body(w):
        with sg.record():
            loss = (w * w).sum()
        loss.backward()

    step, traces = counted(body)
    leaves = [leaf(3, seed=seed, request="add") for seed in range(3)]
    for w in leaves * 2:
        step(w)
    for w in leaves:
        np.testing.assert_array_equal(w.grad.numpy(), 4 * w.numpy())
    assert len(traces) == 1


@story
def test_a_rebound_cell(jit):
    w = None
    scaled = jit(lambda x: x if w is None else x * w)
    shaped = jit(lambda: sg.ones(w.shape))
    yield scaled(tensor(3))
    for seed, shape in enumerate([(3,), (3,), (1,)]):
        w = tensor(*shape, seed=seed)
        yield scaled(tensor(3)), shaped()


def scaled_by_global(x):
    return x if SCALE is None else x * SCALE


@story
def test_a_rebound_global_of_a_function_that_is_called(jit):
    global SCALE
    scaled = jit(lambda x: scaled_by_global(x))
    for value in (None, tensor(3, seed=1), tensor(3, seed=2), None):
        SCALE = value
        yield scaled(tensor(3))


@story
def test_rebinding_inside_containers_and_objects(jit):
    class Layer:
        __slots__ = ("weight",)

        def __call__(self, x):
            return x * self.weight

    model = types.SimpleNamespace(layers=[Layer()], extra={"bias": tensor(3)})
    model.layers[0].weight = tensor(3, seed=1)

    @jit
    def run(x):
        for layer in model.layers:
            x = layer(x)
        return x + model.extra["bias"]

    yield run(tensor(3))
    model.layers[0].weight = tensor(3, seed=2)
    yield run(tensor(3))
    model.extra["bias"] = tensor(3, seed=3)
    yield run(tensor(3))
    model.layers.append(model.layers[0])
    yield run(tensor(3))
    model = types.SimpleNamespace(layers=[], extra={"bias": tensor(3, seed=4)})
    yield run(tensor(3))


@story
def test_a_method_follows_its_object(jit):
    class Model:
        def __init__(self, seed):
            self.weight, self.training = tensor(3, seed=seed), True

        @jit
        def forward(self, x):
            return x * self.weight * (2 if self.training else 1)

    first, second, x = Model(1), Model(2), tensor(3)
    yield first.forward(x), second.forward(x)
    first.training = False
    second.weight = tensor(3, seed=3)
    yield first.forward(x), second.forward(x)


@story
def test_settings_deep_in_an_argument(jit):
    class Table(dict):
        pass

    run = jit(lambda x, c: c.activation(x * c.inner.scale + c.table["shift"]).sum(c.axes) * len(c.sizes))
    inner, table, x = types.SimpleNamespace(scale=1.0), Table(shift=0), tensor(3, 3)
    config = types.SimpleNamespace(inner=inner, table=table, activation=sg.tanh, axes=(0,), sizes=[1])
    yield run(x, config)
    for owner, key, value in [
        (vars(inner), "scale", 2.0),
        (table, "shift", 1),
        (vars(config), "activation", sg.sin),
        (vars(config), "axes", (1,)),
        (config.sizes, slice(None), [1, 2]),
    ]:
        owner[key] = value
        yield run(x, config)


@story
def test_equal_objects_with_other_contents(jit):
    class Layer:
        def __init__(self, weight):
            self.weight = weight

        def __eq__(self, other):
            return isinstance(other, Layer)

        def __hash__(self):
            return 0

    run = jit(lambda layer: sg.arange(3) * layer.weight)
    yield [run(Layer(weight)) for weight in (tensor(3), tensor(3, seed=1), 1, 1.0)]


@story
def test_an_attribute_that_becomes_a_tensor_or_is_found_by_a_computed_name(jit):
    model = types.SimpleNamespace(w1=tensor(3), bias=None)
    run = jit(lambda: getattr(model, f"w{1}") + (0 if model.bias is None else model.bias))
    yield run()
    model.bias = tensor(3, seed=1)
    yield run()
    model.w1 = tensor(3, seed=2)
    yield run()


@story
def test_a_module_that_is_met_before_the_code_that_names_its_tensor(jit):
    settings = types.ModuleType("settings")
    helpers = [lambda module: module.scale * 2]
    run = jit(lambda: helpers[0](settings))
    for seed in range(2):
        settings.scale = tensor(3, seed=seed)
        yield run()


SCRIPT = """
class Trainer:
    def __init__(self):
        self.w, self.step, self.epoch = leaf(3), 0, 0
        self.optimizer = sg.optim.SGD([self.w], lr=0.1)
        self.update = sg.jit(self._update)

    def loss(self, x):
        return (self.w * x).sum()

    def _update(self, x):
        traces.append(None)
        with sg.record():
            value = self.loss(x)
        value.backward()
        self.optimizer.step()
        return value

    def fit(self):
        self.step += 1
        self.epoch += 1
        return self.update(batch)

trainer = Trainer()
for seed in range(4):
    batch = tensor(3, seed=seed)
    loss = trainer.fit()
"""


def test_what_only_the_loop_around_it_uses_needs_no_new_trace():
    traces = []
    exec(SCRIPT, {"__name__": "__main__", "sg": sg, "leaf": leaf, "tensor": tensor, "traces": traces})
    assert len(traces) == 1


@sg.jit
def doubled(x):
    return x * 2


class Scaler:
    def __init__(self):
        self.weight = sg.asarray(2.0, device="cpu")
        self.run = sg.jit(self.scaled)

    def scaled(self):
        return self.weight * 3


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))], ids=["copy", "pickle"])
def test_a_copy_follows_its_own_tensors(clone):
    first = Scaler()
    first.run()
    second = clone(first)
    second.weight += 1
    assert (first.run().item(), second.run().item()) == (6, 9)
    assert clone(doubled) is doubled


def test_an_empty_list_that_gains_a_tensor_is_followed():
    extras = []
    total = sg.jit(lambda x: sum(extras, x))
    assert total(sg.asarray(1.0)).item() == 1
    extras.append(sg.asarray(2.0))
    assert total(sg.asarray(1.0)).item() == 3


def test_other_python_values_are_constants():
    factor, calls = 2, 0

    @sg.jit
    def scaled(x):
        nonlocal calls
        calls += 1
        return x * factor

    assert scaled(sg.asarray(1.0)).item() == 2
    factor = 3
    assert scaled(sg.asarray(1.0)).item() == 2
    assert calls == 1


def test_the_switch_runs_the_plain_function(monkeypatch):
    monkeypatch.setenv("SAMEGRAD_JIT", "0")
    assert sg.jit(lambda x: x.item())(sg.asarray(2)) == 2


def test_tracing_on_every_call_gets_one_warning():
    scaled = sg.jit(lambda x, factor: x * factor)
    with pytest.warns(RuntimeWarning, match="traced 64 times in a row") as caught:
        results = [scaled(sg.asarray(1.0), float(factor)).item() for factor in range(150)]
    assert results == list(range(150))
    assert [warning.filename for warning in caught] == [__file__]
