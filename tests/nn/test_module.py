"""What a module holds, and how it is copied, frozen and shown."""

import copy
import pickle

import numpy as np
import pytest
import torch

import samegrad as sg
from samegrad import nn
from tests.autograd.leaves import assert_equal, refused, run, tensor
from tests.devices import smallest


def nested(nn, zeros):
    class Nested(nn.Module):
        def __init__(self):
            super().__init__()
            self.body = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2))
            self.register_buffer("seen", zeros(1))
            self.register_buffer("scratch", zeros(1), persistent=False)
            self.scale = nn.Parameter(zeros(2))
            self.register_parameter("absent", None)
            self.again = self.body[0]
            self.heads = nn.ModuleDict({"a": nn.Linear(2, 2), "b": nn.ModuleList([nn.ReLU(), nn.Linear(2, 1)])})
            self.heads["a"].weight = self.again.weight
            self.extras = nn.ParameterList([nn.Parameter(zeros(1)), zeros(3)])
            self.plain = zeros(1)

    return Nested()


@pytest.mark.parametrize(
    "listing",
    [
        lambda m: m.state_dict(prefix="m.").items(),
        lambda m: m.named_parameters(),
        lambda m: m.named_parameters("x", remove_duplicate=False),
        lambda m: m.named_parameters(recurse=False),
        lambda m: m.named_buffers(),
        lambda m: m.named_children(),
        lambda m: m.named_modules(),
        lambda m: m.named_modules(remove_duplicate=False),
        lambda m: m.body[1:].named_children(),
        lambda m: m.heads["b"][1:].named_children(),
    ],
)
def test_names_and_their_order_are_pytorchs(listing):
    ours, theirs = listing(nested(nn, sg.zeros)), listing(nested(torch.nn, torch.zeros))
    assert [name for name, _ in ours] == [name for name, _ in theirs]


def test_members_by_dotted_name():
    model = nested(nn, sg.zeros)
    assert model.get_submodule("heads.b.1") is model.heads["b"][-1]
    assert model.get_parameter("heads.a.weight") is model.again.weight
    assert model.get_buffer("seen") is model.seen
    with refused(AttributeError, "no parameter 'seen'"):
        model.get_parameter("seen")


def test_a_member_keeps_its_role():
    model = nested(nn, sg.zeros)
    model.seen, model.scale, model.absent = sg.ones(1), None, nn.Parameter(sg.ones(1))
    del model.again
    assert list(model.state_dict())[:2] == ["absent", "seen"]
    assert "again" not in dict(model.named_children())
    for name, value in (("absent", sg.ones(1)), ("seen", 1.0), ("body", lambda x: x)):
        with refused(TypeError, f"{name}' must be"):
            setattr(model, name, value)
    for name in ("", "a.b", "plain", "train"):
        with refused(ValueError):
            model.register_buffer(name, sg.ones(1))


def test_a_parameter_shares_its_data_but_no_tape():
    data = tensor([1, 2])
    data.attach_grad()
    with sg.record():
        weight = nn.Parameter(data * 1)
    run(lambda: weight * 3)
    run(lambda: sg.asarray([weight, weight]))
    assert_equal(weight.grad, [5, 5])
    assert_equal(data.grad, [0, 0])
    nn.Parameter(data)[0] = 7
    assert_equal(data, [7, 2])
    nn.init.ones_(nn.Parameter(sg.broadcast_to(data, (2, 2))))
    assert_equal(data, [7, 2])
    with refused(TypeError, "only a float"):
        nn.Parameter(sg.arange(2))
    with refused(TypeError, "must be a tensor"):
        nn.Parameter(np.zeros(2))


def test_the_data_of_a_parameter():
    weight = nn.Parameter(tensor([1, 2]))
    with sg.record():
        weight.data -= 1
        weight.data = weight * 3
    assert_equal(weight, [0, 3])
    with refused(ValueError, "float64 of shape"):
        weight.data = weight.astype(sg.float64)


@pytest.mark.parametrize("wrap", [sg.jit, sg.checkpoint])
def test_a_transform_cannot_hide_a_submodule(wrap):
    model = nn.Sequential(nn.Linear(1, 1))
    model.wrapped = wrap(model[0])
    with refused(TypeError, "would hide a Linear"):
        model.hidden = wrap(nn.Linear(1, 1))


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, *(lambda model, way=way: pickle.loads(pickle.dumps(model, way)) for way in (0, 5))]
)
def test_a_copy_keeps_ties_modes_requests_and_gradients(duplicate):
    model = nn.Sequential(nn.Linear(2, 2), nn.Dropout().eval(), nn.Linear(2, 2))
    model[2].weight, model[0].bias.grad_req, model[2].bias.grad_req = model[0].weight, "null", "write"
    model[0].weight.decays = False
    expected = run(lambda: model(sg.ones(2))).numpy()
    twin = duplicate(model)
    assert_equal(twin[0].weight.grad, model[0].weight.grad.numpy())
    nn.init.zeros_(model[0].weight)
    assert twin[0].weight is twin[2].weight
    assert twin[0].weight.decays is False
    assert [(type(x), x.grad_req) for x in twin.parameters()] == [(nn.Parameter, r) for r in ("add", "null", "write")]
    assert_equal(twin.append(nn.Identity())(sg.ones(2)), expected)


def test_a_deep_copy_of_a_parameter_keeps_its_class_and_shares_no_attribute():
    class Averaged(nn.Parameter):
        def __init__(self, size):
            super().__init__(sg.ones(size))
            self.average, self.itself = sg.zeros(size), self

    x = Averaged(1)
    twin = copy.deepcopy(x)
    twin.average += 1
    assert (type(twin), twin.itself is twin, x.average.item()) == (Averaged, True, 0)


def test_a_module_may_name_its_arguments_and_restore_its_state_as_it_likes():
    class Tagged(nn.Linear):
        def __init__(self, cls):
            super().__init__(1, cls)

        def __setstate__(self, state):
            self.__dict__.update(state)

    assert list(copy.deepcopy(Tagged(cls=2).to("cpu", non_blocking=True)).state_dict()) == ["weight", "bias"]


def test_an_integer_is_never_cut_to_fit_a_device():
    model = nn.Linear(1, 1)
    model.register_buffer("seen", sg.asarray(1 << 40))
    with refused(ValueError, "does not fit int32"):
        model.to(smallest.DEVICE)


def test_a_shallow_copy_has_members_of_its_own():
    model = nn.Sequential(nn.ReLU())
    assert (len(copy.copy(model).append(nn.Tanh())), len(model)) == (2, 1)


def test_requests_of_a_whole_module():
    model = nn.Sequential(nn.Linear(1, 1), nn.Linear(1, 1))
    model.steps = nn.Parameter(sg.arange(2), requires_grad=False)
    assert model.set_grad_req("write") is model
    model[0].set_grad_req("null")
    for _ in range(2):
        run(lambda: model(sg.ones(1)))
    assert model[0].weight.grad is None
    assert_equal(model[1].bias.grad, [1])
    model.requires_grad_()
    assert [x.grad_req for x in model.parameters()] == ["null", "add", "add", "write", "write"]
    model.zero_grad()
    assert_equal(model[1].bias.grad, [0])
    with refused(ValueError, "'write', 'add' or 'null'"):
        nn.ReLU().set_grad_req("sum")


def test_the_mode_reaches_every_submodule_through_its_own_method():
    class Stubborn(nn.Sequential):
        def train(self, mode=True):
            return super().train(False)

    model = nn.Sequential(nn.Sequential(nn.ReLU()), Stubborn(nn.ReLU()))
    assert not any(module.training for module in model.eval().modules())
    assert [module.training for module in model.train().modules()] == [True, True, True, False, False]
    with refused(TypeError, "True or False"):
        model.train("eval")


def test_apply_goes_from_the_leaves_up():
    seen = []
    nn.Sequential(nn.Sequential(nn.ReLU()), nn.Tanh()).apply(lambda module: seen.append(type(module).__name__))
    assert seen == ["ReLU", "Sequential", "Tanh", "Sequential"]


def test_hooks():
    layer = nn.ReLU()
    handle = layer.register_forward_pre_hook(lambda module, arguments: -arguments[0])
    with layer.register_forward_hook(lambda module, arguments, result: result + arguments[0]):
        assert_equal(layer(tensor([-1, 2])), [2, -2])
    assert_equal(layer(tensor([-1, 2])), [1, 0])
    handle.remove()
    assert_equal(layer(tensor([-1, 2])), [0, 2])


def test_lists_of_modules():
    a, b, c = nn.ReLU(), nn.Tanh(), nn.GELU()
    items = nn.ModuleList([a, b])
    items += [a]
    items.insert(1, c)
    items[-1] = b
    assert items.pop(0) is a
    assert list(items) == [c, b, b]
    del items[:2]
    assert [name for name, _ in items.named_children()] == ["0"]
    assert list(nn.Sequential(a, b, c)[1:].append(a)) == [b, c, a]
    with refused(IndexError, "out of range"):
        items[1]
    with refused(TypeError, "holds modules, not function"):
        nn.Sequential(lambda x: x)
    with refused(TypeError, "holds modules, not list"):
        nn.Sequential([a, b])
    with refused(NotImplementedError, "no forward"):
        items(sg.ones(1))


def test_a_dict_of_modules():
    modules = nn.ModuleDict([("a", nn.ReLU())])
    modules.update({"b": nn.Tanh(), "c": nn.Tanh()})
    del modules["b"]
    assert (list(modules), len(modules), "a" in modules, "b" in modules) == (["a", "c"], 2, True, False)
    assert list(modules.values()) == [modules["a"], modules.c]


def test_repr():
    assert repr(nn.Sequential(nn.Linear(2, 3), nn.Sequential(nn.Dropout(0.1), nn.Tanh()))).splitlines() == [
        "Sequential(",
        "  (0): Linear(in_features=2, out_features=3, bias=True)",
        "  (1): Sequential(",
        "    (0): Dropout(p=0.1, inplace=False)",
        "    (1): Tanh()",
        "  )",
        ")",
    ]
