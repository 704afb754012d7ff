"""The schedules against PyTorch's, resumed from their state, and inside a compiled step."""

import inspect
import json

import numpy as np
import pytest
import torch

import samegrad as sg
from samegrad.optim import lr_scheduler
from tests.autograd.leaves import leaf, refused

STEPS = 24
MEASUREMENTS = [5, 4, 4, 3.9999, 6, 7, 3, 3, 3, 3, 8, 9, 9, 9, 2, 2, 2, 2, 2, 2, 2, 2, 2, float("nan")]

SINGLE = {
    "lambda": lambda s, o, **k: s.LambdaLR(o, [lambda n: 1 / (1 + n), lambda n: 0.9**n], **k),
    "multiplicative": lambda s, o, **k: s.MultiplicativeLR(o, lambda n: 1 - 0.01 * n, **k),
    "step": lambda s, o, **k: s.StepLR(o, 3, **k),
    "multistep": lambda s, o, **k: s.MultiStepLR(o, [9, 0, 4, 4], 0.5, **k),
    "constant": lambda s, o, **k: s.ConstantLR(o, **k),
    "linear": lambda s, o, **k: s.LinearLR(o, **k),
    "linear to zero": lambda s, o, **k: s.LinearLR(o, 1, 0, 11, **k),
    "exponential": lambda s, o, **k: s.ExponentialLR(o, 0.9, **k),
    "polynomial": lambda s, o, **k: s.PolynomialLR(o, 12, 1.5, **k),
    "cosine": lambda s, o, **k: s.CosineAnnealingLR(o, 7, 0.001, **k),
    "restarts": lambda s, o, **k: s.CosineAnnealingWarmRestarts(o, 7, **k),
    "longer restarts": lambda s, o, **k: s.CosineAnnealingWarmRestarts(o, 3, 2, 0.001, **k),
    "cyclic": lambda s, o, **k: s.CyclicLR(o, 0.01, [0.1, 0.2], 4, **k),
    "halving cycles": lambda s, o, **k: s.CyclicLR(o, 0.01, 0.1, 2, 5, "triangular2", **k),
    "decaying cycles": lambda s, o, **k: s.CyclicLR(o, 0.01, 0.1, 3, None, "exp_range", 0.9, cycle_momentum=False, **k),
    "own cycles": lambda s, o, **k: s.CyclicLR(o, 0.01, 0.1, 3, scale_fn=lambda n: 1 / n, **k),
    "one cycle": lambda s, o, **k: s.OneCycleLR(o, [0.1, 0.3], STEPS, **k),
    "three phases": lambda s, o, **k: s.OneCycleLR(o, 0.1, None, 5, 5, 0.25, "linear", three_phase=True, **k),
}
SCHEDULES = SINGLE | {
    "plateau": lambda s, o: s.ReduceLROnPlateau(o, patience=1, cooldown=2, min_lr=[0, 0.001]),
    "rising plateau": lambda s, o: s.ReduceLROnPlateau(o, "max", 0.5, 2, 1.5, "abs", eps=0.002),
    "chained": lambda s, o: s.ChainedScheduler([s.LinearLR(o), s.CosineAnnealingLR(o, 30), s.StepLR(o, 5)]),
    **{
        f"warm-up, {name}, decay": lambda s, o, name=name: s.SequentialLR(
            o, [s.LinearLR(o, 0.1, 0.5, 3), SINGLE[name](s, o), s.ExponentialLR(o, 0.8)], [4, 15]
        )
        for name in ("lambda", "multiplicative", "multistep", "constant", "cosine", "longer restarts")
    },
}

# PyTorch warns of a schedule that is stepped while its optimizer is not.
pytestmark = pytest.mark.filterwarnings("ignore:Detected call of `lr_scheduler.step")


def optimizer_of(library, kind="SGD"):
    return getattr(library.optim, kind)(
        [{"params": [library.zeros(1)]}, {"params": [library.zeros(1)], "lr": 0.02}], 0.5
    )


def course(optimizer, schedule, steps=range(STEPS)):
    """The rates and momentums before each step."""
    rows = []
    for at in steps:
        groups = optimizer.param_groups
        rows.append([[group["lr"], *group.get("betas", [group.get("momentum")] * 2)] for group in groups])
        assert schedule.get_last_lr() == [group["lr"] for group in groups]
        schedule.step(*[MEASUREMENTS[at]] * ("Plateau" in type(schedule).__name__))
    return rows


def assert_as_in_pytorch(run):
    np.testing.assert_allclose(run(sg), run(torch), rtol=1e-9, atol=1e-15)


@pytest.mark.parametrize("name", lr_scheduler.__all__)
def test_arguments_and_defaults_are_pytorch_s(name):
    ours, theirs = (
        inspect.signature(getattr(each, name)).parameters for each in (lr_scheduler, torch.optim.lr_scheduler)
    )
    assert [(p.name, p.default) for p in ours.values()] == [(p.name, p.default) for p in theirs.values()]


@pytest.mark.parametrize("kind", ["SGD", "Adam"])
@pytest.mark.parametrize("make", SCHEDULES.values(), ids=SCHEDULES)
def test_the_course_is_pytorch_s(make, kind):
    def run(library):
        optimizer = optimizer_of(library, kind)
        return course(optimizer, make(library.optim.lr_scheduler, optimizer))

    assert_as_in_pytorch(run)


@pytest.mark.parametrize("last_epoch", [2, 3])
@pytest.mark.parametrize("make", SINGLE.values(), ids=SINGLE)
def test_resuming_by_last_epoch_is_pytorch_s(make, last_epoch):
    def run(library):
        optimizer = optimizer_of(library)
        course(optimizer, make(library.optim.lr_scheduler, optimizer), range(3))
        return course(optimizer, make(library.optim.lr_scheduler, optimizer, last_epoch=last_epoch), range(12))

    assert_as_in_pytorch(run)


def test_a_chain_within_a_sequence_runs_as_it_would_alone():
    def chain(optimizer):
        return lr_scheduler.ChainedScheduler(
            [SINGLE[name](lr_scheduler, optimizer) for name in ("linear", "exponential")]
        )

    alone, within = optimizer_of(sg), optimizer_of(sg)
    sequence = lr_scheduler.SequentialLR(within, [chain(within), chain(within)], [7])
    assert course(within, sequence, range(14)) == 2 * course(alone, chain(alone), range(7))


def test_restarts_take_fractions_of_an_epoch():
    def run(library):
        schedule = library.optim.lr_scheduler.CosineAnnealingWarmRestarts(optimizer_of(library), 2, 3)
        return [schedule.step(epoch) or schedule.get_last_lr() for epoch in [0.5, 1.75, None, 2, 7.9, 8.25, None, 0]]

    assert_as_in_pytorch(run)


@pytest.mark.parametrize("make", SCHEDULES.values(), ids=SCHEDULES)
def test_a_loaded_state_goes_on_alike(make):
    first, second = optimizer_of(sg, "Adam"), optimizer_of(sg, "Adam")
    schedule, resumed = make(lr_scheduler, first), make(lr_scheduler, second)
    course(first, schedule, range(9))
    resumed.load_state_dict(json.loads(json.dumps(schedule.state_dict())))
    second.load_state_dict(first.state_dict())
    assert course(second, resumed, range(9, STEPS)) == course(first, schedule, range(9, STEPS))


def test_a_state_that_does_not_fit_lists_every_fault_and_changes_nothing():
    optimizer = optimizer_of(sg)
    schedule = SCHEDULES["chained"](lr_scheduler, optimizer)
    before, broken = schedule.state_dict(), schedule.state_dict()
    broken["_schedulers"][0]["last_epoch"] = 7
    broken["_schedulers"][1] |= {"base_lrs": [1], "T_max": "long"}
    broken["_schedulers"][2]["period"] = broken["_schedulers"][2].pop("step_size")
    with refused(ValueError, "(?s)'long' as T_max.*base_lrs.*schedule 2 of it lacks 'step_size'.*key 'period'"):
        schedule.load_state_dict(broken)
    with refused(TypeError):
        schedule.load_state_dict(None)
    assert schedule.state_dict() == before


@pytest.mark.parametrize("inside", [False, True], ids=["outside", "inside"])
@pytest.mark.parametrize("name", ["one cycle", "warm-up, cosine, decay"])
def test_a_compiled_step_follows_a_schedule_without_tracing_again(name, inside):
    def train(wrap):
        params, traces = [leaf([1, 2]), leaf([3])], []
        optimizer = sg.optim.AdamW([{"params": x} for x in params], 0.1)
        schedule = SCHEDULES[name](lr_scheduler, optimizer)

        @wrap
        def step():
            traces.append(None)
            for _ in range(2):
                with sg.record():
                    loss = sg.sin(params[0] * params[1]).sum()
                loss.backward()
                optimizer.step()
                if inside:
                    schedule.step()

        for _ in range(10):
            step()
            if not inside:
                schedule.step()
        return [*params[0].tolist(), params[1].item(), *schedule.get_last_lr()], len(traces)

    (values, traces), (expected, _) = train(sg.jit), train(lambda function: function)
    np.testing.assert_allclose(values, expected, rtol=1e-5)
    assert traces == 1


def test_a_compiled_function_cannot_fix_the_state_of_a_schedule():
    optimizer = optimizer_of(sg)
    schedule = lr_scheduler.ExponentialLR(optimizer, 0.5)
    for function in (
        schedule.get_last_lr,
        schedule.state_dict,
        lambda: schedule.last_epoch,
        lambda: (optimizer.param_groups[0]["lr"], schedule.step()),
        lambda: (schedule.step(), optimizer.param_groups[0]["lr"]),
    ):
        with refused(sg.TraceError, "outside the jit function"):
            sg.jit(function)()
    assert schedule.last_epoch == 0


@pytest.mark.parametrize("chained", [False, True])
def test_a_compiled_function_cannot_fix_a_momentum_that_a_schedule_moves(chained):
    x = sg.ones(1)
    x.attach_grad()
    x.grad[...] = 1
    optimizer = sg.optim.SGD([x], momentum=0.5)
    schedule = lr_scheduler.CyclicLR(optimizer, 0.1, 1, 2, base_momentum=0)
    schedule = lr_scheduler.ChainedScheduler([schedule]) if chained else schedule
    for function in (
        lambda: (optimizer.param_groups[0]["momentum"], schedule.step()),
        lambda: (schedule.step(), optimizer.param_groups[0]["momentum"]),
        lambda: (schedule.step(), optimizer.step()),  # which would not know whether it has a momentum
    ):
        with refused(sg.TraceError, "momentum"):
            sg.jit(function)()
    assert (schedule.last_epoch, x.item()) == (0, 1)


def test_a_step_past_the_end_changes_nothing():
    schedule = lr_scheduler.OneCycleLR(optimizer_of(sg), 0.1, 4)
    course(schedule.optimizer, schedule, range(4))
    before = schedule.state_dict()
    with refused(ValueError, "has 4 steps"):
        schedule.step()
    assert schedule.state_dict() == before


@pytest.mark.parametrize(
    ("kind", "make"),
    [
        (TypeError, lambda s, o: s.StepLR([o], 3)),
        (TypeError, lambda s, o: s.StepLR(sg.optim.SGD([sg.zeros(1)], sg.ones(())), 3)),
        (ValueError, lambda s, o: s.StepLR(o, 0)),
        (ValueError, lambda s, o: s.StepLR(o, 3, last_epoch=4)),
        (ValueError, lambda s, o: s.LinearLR(o, 0)),
        (ValueError, lambda s, o: s.ConstantLR(o, 2)),
        (ValueError, lambda s, o: s.LambdaLR(o, [abs])),
        (TypeError, lambda s, o: s.LambdaLR(o, 0.5)),
        (TypeError, lambda s, o: s.CosineAnnealingWarmRestarts(o, 2.5)),
        (ValueError, lambda s, o: s.CyclicLR(o, 0.1, 1, mode="square")),
        (ValueError, lambda s, o: s.OneCycleLR(o, 0.1, epochs=3)),
        (ValueError, lambda s, o: s.ReduceLROnPlateau(o, factor=1)),
        (TypeError, lambda s, o: s.ChainedScheduler([s.ReduceLROnPlateau(o)])),
        (ValueError, lambda s, o: s.SequentialLR(o, [s.StepLR(optimizer_of(sg), 1)], [])),
        (ValueError, lambda s, o: s.SequentialLR(o, [], [])),
    ],
)
def test_bad_arguments_leave_the_optimizer_alone(kind, make):
    optimizer = optimizer_of(sg)
    before = optimizer.state_dict()
    with refused(kind):
        make(lr_scheduler, optimizer)
    assert optimizer.state_dict() == before
