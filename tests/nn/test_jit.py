"""A compiled function follows a module's mode and attributes, and traces again for nothing else."""

import copy
from types import SimpleNamespace

import numpy as np
import pytest

import samegrad as sg
import samegrad.nn.functional as F
from samegrad import nn
from tests.autograd.leaves import assert_close, assert_equal, noise, tensor
from tests.operations.required_only import DEVICES

TRACES = []


@pytest.fixture(autouse=True)
def _without_a_compiler():
    TRACES.clear()
    with sg.default_device(DEVICES["required"]):
        yield


class Model(nn.Module):
    offset = 0.0

    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(3, 3, bias=False), nn.BatchNorm1d(3), nn.LeakyReLU(), nn.Dropout())
        self.heads = nn.ModuleDict({"a": nn.Linear(3, 3), "b": nn.Linear(3, 3).set_grad_req("null")})
        self.listed = [nn.Tanh()]
        self.register_buffer("shift", sg.zeros(3))
        self.config, self.head, self.finish, self.scale = SimpleNamespace(power=1), "b", F.relu, 1.0
        self.calls, self.unread = 0, 0

    def forward(self, x):
        TRACES.append(None)
        self.calls += 1
        x = self.listed[0](self.heads[self.head](self.body(x))) * self.scale + self.shift + self.offset
        return self.finish(x) ** self.config.power


def assign(path, make):
    def change(model):
        owner, _, name = path.rpartition(".")
        setattr(model.config if owner == "config" else model.get_submodule(owner), name, make())

    return pytest.param(change, id=path)


CHANGES = [
    lambda model: model.eval(),
    lambda model: model.body[3].eval(),
    lambda model: model.body.append(nn.Sigmoid()),
    lambda model: model.body.pop(2),
    lambda model: model.body.insert(0, nn.ReLU()),
    lambda model: model.listed.insert(0, nn.Sigmoid()),
    lambda model: model.heads.update({"b": nn.Identity()}),
    lambda model: model.body[2].register_forward_hook(lambda module, arguments, result: -result),
    lambda model: model.heads.double(),
    lambda model: model.double(),
    assign("body.2", nn.Tanh),
    assign("body.2.negative_slope", lambda: 0.5),
    assign("body.2.forward", lambda: sg.cos),
    assign("body.3.p", lambda: 0.1),
    assign("body.1.eps", lambda: 0.5),
    assign("body.0.weight", lambda: nn.Parameter(tensor(noise(3, 3)))),
    assign("heads.b.bias", lambda: None),
    assign("shift", lambda: sg.ones(3)),
    assign("scale", lambda: 2.0),
    assign("offset", lambda: 1.0),
    assign("head", lambda: "a"),
    assign("finish", lambda: sg.exp),
    assign("config.power", lambda: 2),
]
WAYS = {
    "closure": lambda model: sg.jit(lambda x: model(x)),
    "itself": sg.jit,
    "method": lambda model: sg.jit(model.forward),
    "argument": lambda model: (lambda compiled: lambda x: compiled(model, x))(sg.jit(lambda model, x: model(x))),
}


def seeded(function):
    sg.random.seed(1)
    return function(tensor(noise(8, 3)))


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_followed(change, way):
    sg.random.seed(0)
    model = Model()
    compiled = WAYS[way](model)
    before = seeded(compiled)
    change(model)
    expected = seeded(model)
    assert expected.dtype != before.dtype or not np.allclose(expected.numpy(), before.numpy())
    after = seeded(compiled)
    assert after.dtype == expected.dtype
    assert_close(after, expected.numpy())


def test_a_bias_that_appears_is_followed():
    layer = nn.Linear(3, 3, bias=False)
    compiled = sg.jit(layer)
    before = seeded(compiled)
    layer.bias = nn.Parameter(sg.ones(3))
    assert_close(seeded(compiled), before.numpy() + 1)


def test_a_rebound_module_is_followed():
    layer = nn.ReLU()
    compiled = sg.jit(lambda x: layer(x))
    seeded(compiled)
    layer = nn.Tanh()
    assert_close(seeded(compiled), np.tanh(noise(8, 3)))


def test_a_long_container_is_followed():
    model = nn.Sequential(*[nn.Identity() for _ in range(300)])
    compiled = sg.jit(model)
    seeded(compiled)
    model[299] = nn.Tanh()
    assert_close(seeded(compiled), np.tanh(noise(8, 3)))


@pytest.mark.parametrize("way", WAYS)
def test_no_needless_trace(way):
    model = Model()
    compiled = WAYS[way](model)
    for epoch in range(3):
        model.unread, model.epoch, model.scale = epoch, epoch, float("1")
        model.load_state_dict(Model().state_dict())
        model.to(sg.device())
        for mode in (True, False):
            model.train(mode)
            seeded(compiled)
    assert len(TRACES) == 2


def test_a_mode_that_the_function_sets_is_set_by_each_call():
    model = Model()

    @sg.jit
    def evaluate(x):
        return model.eval()(x)

    for _ in range(3):
        model.train()
        result = seeded(evaluate)
        assert not any(module.training for module in model.modules())
        assert_close(result, seeded(model).numpy())
    assert len(TRACES) == 4


@pytest.mark.parametrize("wrapped", [lambda f: f, sg.checkpoint], ids=["plain", "checkpoint"])
def test_whole_steps_agree_with_eager_ones(wrapped):
    def trained(model, compile):
        optimizer = sg.optim.AdamW(model.parameters(), lr=0.01)

        def step(x):
            with sg.record():
                loss = wrapped(model)(x).sum()
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            model.zero_grad()

        step = compile(step)
        sg.random.seed(2)
        for number in range(6):
            model.body[0].set_grad_req("null" if number in (2, 3) else "add")
            step(tensor(noise(8, 3, seed=number)))
        return model.state_dict()

    model = Model()
    eager, compiled = trained(copy.deepcopy(model), lambda f: f), trained(model, sg.jit)
    assert_equal(compiled["body.1.num_batches_tracked"], 6)
    for key, x in compiled.items():
        assert_close(x, eager[key].numpy())
    assert len(TRACES) <= 6 + 4


def test_a_compiled_module_inside_record():
    model = Model()
    twin, x = copy.deepcopy(model), tensor(noise(8, 3))
    for function in (sg.jit(model), twin):
        sg.random.seed(3)
        for _ in range(2):
            with sg.record():
                y = function(x)
            y.backward(x)
    assert_close(model.body[0].weight.grad, twin.body[0].weight.grad.numpy())
    assert_close(model.body[1].running_var, twin.body[1].running_var.numpy())


def test_a_compiled_module_says_where_the_modules_methods_are():
    compiled = sg.jit(nn.Linear(1, 1))
    with pytest.raises(AttributeError, match="no attribute 'eval'; keep what was compiled under its own name"):
        compiled.eval()
    with pytest.raises(AttributeError, match=r"no attribute 'evil'$"):
        compiled.evil()


class Centred(nn.Module):
    """Takes its shift from the first batch."""

    def __init__(self):
        super().__init__()
        self.register_buffer("shift", sg.zeros(()))

    def forward(self, x):
        TRACES.append(None)
        if not hasattr(self, "ready") or not self.ready:
            self.shift[...], self.ready = x, True
        return x - self.shift


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("before", [{}, {"ready": False}, {"ready": None}])
def test_what_a_flag_allows_once_is_done_once(way, before):
    model = Centred()
    vars(model).update(before)
    compiled = WAYS[way](model)
    assert [compiled(sg.asarray(x)).item() for x in (1.0, 3.0, 7.0)] == [0, 2, 6]
    assert len(TRACES) == 2
    model.ready = False
    assert [compiled(sg.asarray(x)).item() for x in (4.0, 5.0)] == [0, 1]


def test_a_setting_that_the_function_sets_is_set_by_each_call():
    layer = nn.LeakyReLU(0.5)

    @sg.jit
    def swap(x, slope):
        y, layer.negative_slope = layer(x), slope
        return y

    assert [swap(sg.asarray(-1.0), slope).item() for slope in (1.0, 2.0, 1.0, 1.0, 2.0)] == [-0.5, -1, -2, -1, -1]
    assert layer.negative_slope == 2


def test_a_hook_that_removes_itself_runs_once():
    layer = nn.Identity()
    handle = layer.register_forward_hook(lambda module, arguments, result: handle.remove() or -result)
    compiled = sg.jit(layer)
    assert [compiled(sg.asarray(1.0)).item() for _ in range(3)] == [-1, 1, 1]
