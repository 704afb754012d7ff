"""What the first release stored still opens, and work goes on from it as it would have without the interruption.

`files` was filled once, by `python -m tests.release.test_stored_files FOLDER`. With the files went `expected.json`,
the results of going on with the objects that were saved.
"""

import inspect
import json
import math
import pickle
import pickletools
import sys
from pathlib import Path

import numpy as np
import pytest

import samegrad as sg
import samegrad.mxnet as mx
from samegrad import nn, optim
from samegrad.optim import lr_scheduler
from tests.autograd.leaves import refused

FILES = Path(__file__).with_name("files")
IMAGES = np.cos(np.arange(2 * 2 * 4 * 4, dtype=np.float32)).reshape(2, 2, 4, 4)
SCHEDULES = (
    *("ChainedScheduler", "ConstantLR", "CosineAnnealingLR", "CosineAnnealingWarmRestarts", "CyclicLR"),
    *("ExponentialLR", "LambdaLR", "LinearLR", "MultiStepLR", "MultiplicativeLR", "OneCycleLR", "PolynomialLR"),
    *("ReduceLROnPlateau", "SequentialLR", "StepLR"),
)


def training(seed):
    sg.random.seed(seed)
    model = nn.Sequential(nn.Conv2d(2, 3, 3), nn.BatchNorm2d(3), nn.Dropout(0.2), nn.Flatten(), nn.Linear(12, 2))
    optimizer = optim.AdamW(model.parameters(), lr=0.05)
    return {"model": model, "optimizer": optimizer, "schedule": optim.lr_scheduler.StepLR(optimizer, 3, 0.5)}


def losses(model, optimizer, schedule):
    found = []
    for _ in range(2):
        with sg.record():
            loss = nn.functional.cross_entropy(model(sg.asarray(IMAGES)), sg.arange(2))
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        found.append(loss.item())
    return [*found, *model[4].bias.tolist(), *model[1].running_var.tolist()]


def made(kind, optimizer=None):
    """With the arguments that it cannot do without."""
    signature = inspect.signature(kind.__init__).parameters
    given = {"optimizer": optimizer, "lr_lambda": math.sqrt, "milestones": [3], "gamma": 0.5, "max_lr": 3}
    given |= {"total_steps": 9, "dim": 0}
    if "schedulers" in signature:
        given["schedulers"] = [lr_scheduler.LinearLR(optimizer), lr_scheduler.StepLR(optimizer, 1)]
    needed = [
        name
        for name, each in list(signature.items())[1:]
        if name in given or (each.default is each.empty and each.kind is each.POSITIONAL_OR_KEYWORD)
    ]
    return kind(**{name: given.get(name, 2) for name in needed})


def layers():
    kinds = [each for each in map(vars(nn).get, nn.__all__) if inspect.isclass(each) and issubclass(each, nn.Module)]
    found = {kind.__name__: made(kind) for kind in kinds}
    found["Linear"].register_forward_pre_hook(print)
    return found


def schedules():
    """One of each kind, and among their optimizers one of each kind with all the state that it can have."""
    optimizers = [(optim.SGD, {"momentum": 0.9}), (optim.Adam, {"amsgrad": True}), (optim.AdamW, {})]
    optimizers.append((optim.RMSprop, {"momentum": 0.9, "centered": True}))
    found = {}
    for at, name in enumerate(SCHEDULES):
        kind, settings = optimizers[at % len(optimizers)]
        found[name] = made(getattr(lr_scheduler, name), kind([nn.Parameter(sg.ones(1))], 0.1, **settings))
    return found


def course(schedules):
    """Where two more steps take the parameter of each."""
    found = []
    for schedule in schedules.values():
        (x,) = schedule.optimizer.param_groups[0]["params"]
        nn.init.ones_(x)
        for _ in range(2):
            x.grad = x.detach() * 2
            schedule.optimizer.step()
            schedule.step(*[1.0] * isinstance(schedule, lr_scheduler.ReduceLROnPlateau))
        found += [x.item(), *schedule.get_last_lr()]
    return found


def prepared(module):
    module.bind([("data", IMAGES.shape)], [("softmax_label", (2,))])
    if not module.params_initialized:
        module.init_params(mx.init.Xavier())
    module.init_optimizer(optimizer="sgd", optimizer_params={"learning_rate": 0.1, "momentum": 0.9})
    return module


def outputs(module):
    for _ in range(2):
        module.forward(mx.io.DataBatch([mx.nd.array(IMAGES)], [mx.nd.array([0, 1])]), is_train=True)
        module.backward()
        module.update()
    return module.get_outputs()[0].asnumpy().ravel().tolist()


def predictions(array, leaf, symbol, network, block, feed_forward):
    with sg.record():
        (leaf * leaf).sum().backward()
    found = [network(sg.asarray(IMAGES)).numpy(), block(array).asnumpy(), feed_forward.predict(IMAGES)]
    return [*np.ravel(found).tolist(), *leaf.grad.tolist(), len(symbol.list_arguments())]


def write(folder):
    expected, run = {}, training(0)
    losses(**run)
    random = sg.random.get_state()
    sg.save(
        folder / "training.safetensors", {name: each.state_dict() for name, each in run.items()} | {"random": random}
    )
    (folder / "training.pickle").write_bytes(pickle.dumps((run, random), 4))
    expected["training"] = losses(**run)

    course(every := schedules())
    states = {name: [each.optimizer.state_dict(), each.state_dict()] for name, each in every.items()}
    sg.save(folder / "schedules.safetensors", states)
    (folder / "parts.pickle").write_bytes(pickle.dumps((layers(), every), 4))
    expected["schedules"] = course(every)

    features = mx.sym.BatchNorm(mx.sym.Convolution(mx.sym.var("data"), kernel=(3, 3), num_filter=3))
    scores = mx.sym.FullyConnected(features, num_hidden=2)
    module = prepared(mx.mod.Module(mx.sym.SoftmaxOutput(scores, name="softmax")))
    outputs(module)
    prefix = str(folder / "mxnet")
    module.save_checkpoint(prefix, 1, save_optimizer_states=True)
    (folder / "module.pickle").write_bytes(pickle.dumps(module, 4))
    expected["module"] = outputs(module)

    leaf = sg.asarray([1.0, -2.0])
    leaf.attach_grad("add", buffer=sg.asarray([10.0, 20.0]))
    block = mx.gluon.SymbolBlock(scores, mx.sym.var("data"))
    block.load_parameters(f"{prefix}-0001.params")
    others = [
        mx.nd.array(IMAGES),
        leaf,
        scores,
        mx.Network.load(prefix, 1),
        block,
        mx.model.FeedForward.load(prefix, 1),
    ]
    (folder / "others.pickle").write_bytes(pickle.dumps(others, 4))
    expected["others"] = predictions(*others)
    (folder / "expected.json").write_text(json.dumps(expected) + "\n", "utf-8")


@pytest.fixture(scope="module", params=["the first release", "this one"])
def folder(request, tmp_path_factory):
    if request.param == "the first release":
        return FILES
    write(fresh := tmp_path_factory.mktemp("stored"))
    return fresh


def expected(folder, key):
    return pytest.approx(json.loads((folder / "expected.json").read_text("utf-8"))[key], rel=1e-4, abs=1e-6)


def unpickled(folder, name):
    return pickle.loads((folder / f"{name}.pickle").read_bytes())


def test_training_resumes_from_state_dicts(folder):
    run, saved = training(1), sg.load(folder / "training.safetensors")
    for name, each in run.items():
        each.load_state_dict(saved[name])
    sg.random.set_state(saved["random"])
    assert losses(**run) == expected(folder, "training")


def test_training_resumes_from_a_pickle(folder):
    run, random = unpickled(folder, "training")
    sg.random.set_state(random)
    assert losses(**run) == expected(folder, "training")


def test_every_optimizer_and_schedule_resumes(folder):
    every = schedules()
    for name, (of_optimizer, of_schedule) in sg.load(folder / "schedules.safetensors").items():
        every[name].optimizer.load_state_dict(of_optimizer)
        every[name].load_state_dict(of_schedule)
    assert course(every) == expected(folder, "schedules")
    assert course(unpickled(folder, "parts")[1]) == expected(folder, "schedules")


def test_a_pickled_layer_has_all_that_a_new_one_has(folder):
    new = layers()
    for name, old in unpickled(folder, "parts")[0].items():
        assert (repr(old), vars(old).keys()) == (repr(new[name]), vars(new[name]).keys())


def test_pickles_hold_no_private_name_but_those_that_are_kept_for_good():
    data = pickle.dumps((layers(), schedules()), 4)
    texts = {text for _, text, _ in pickletools.genops(data) if isinstance(text, str)}
    assert {text for text in texts if text.startswith("_") or ("samegrad" in text and "._" in text)} == {
        *("_pickle_version", "_reconstruct"),  # the second is NumPy's
        *("_member_roles", "_training", "_layer_settings", "_forward_hooks", "_Handle", "_module", "_hook", "_before"),
        *("_Settings", "_States", "_last_lr", "_fraction", "_milestones", "_schedulers"),
    }


@pytest.mark.parametrize("name", ["model", "optimizer", "schedule"])
def test_a_later_version_is_refused(name):
    part = training(0)[name]
    with refused(ValueError, "unexpected key.*'version'"):
        part.load_state_dict({**part.state_dict(), "version": 2})
    with refused(ValueError, "has the version 2.*upgrade"):
        part.__setstate__(part.__getstate__() | {"_pickle_version": 2})


def test_an_mxnet_module_resumes_from_its_checkpoint_and_from_a_pickle(folder):
    loaded = mx.mod.Module.load(str(folder / "mxnet"), 1, load_optimizer_states=True)
    assert outputs(prepared(loaded)) == expected(folder, "module")
    assert outputs(unpickled(folder, "module")) == expected(folder, "module")


def test_the_other_pickles_open(folder):
    assert predictions(*unpickled(folder, "others")) == expected(folder, "others")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
