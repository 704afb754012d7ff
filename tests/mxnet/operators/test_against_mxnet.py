"""Each operator has MXNet's names, shapes, outputs, auxiliary updates and gradients."""

import inspect
import random

import numpy as np
import pytest

import samegrad as sg
import samegrad.mxnet as mx
from samegrad.mxnet._operators import OPERATORS, operation
from tests.environment import FULL
from tests.mxnet.operators import test_beyond_mxnet, test_sampling
from tests.mxnet.operators.comparison import Trial, assert_close
from tests.mxnet.operators.table import CASES

# These share their parameters with a newer or a more general operator, or MXNet declares some that it does not read.
DECLARED_OTHERWISE = {"_contrib_SyncBatchNorm", "_image_normalize", "_linspace"}


def sample(cases, quick, full):
    return random.Random(quick).sample(cases, min(full if FULL else quick, len(cases)))


def a_few_of_each():
    """The NumPy names share their code with the others, so the quick form has only some of them."""
    groups = {}
    for each in CASES:
        groups.setdefault("_np" if each.name.startswith("_np") else each.name, []).append(each)
    return [each for group in groups.values() for each in sample(group, 1 + len(group) // 6, 0)]


@pytest.fixture
def trial(request, case):
    only_in_onednn = case.name == "RNN" or (case.name == "Deconvolution" and len(case.parameters["kernel"]) == 3)
    return Trial(case, request.getfixturevalue("onednn_oracle" if only_in_onednn else "oracle"))


def check_values(trial, device, **options):
    case, dtypes = trial.case, trial.operation.infer_dtypes([each.dtype for each in trial.values])[1]
    gradients = case.gradients if sg.float32 in dtypes else "none"
    for training, expected in zip(case.modes, trial.expected(gradients == "mxnet"), strict=True):
        backward = gradients != "none" and training == case.modes[-1]
        actual = trial.run(training, backward, device, **options)
        assert [y.dtype for y in actual.outputs] == dtypes
        assert_close(actual.outputs, expected.outputs, "output")
        assert_close(actual.states, expected.states, "auxiliary state")
        if gradients == "mxnet":
            assert_close(actual.gradients, expected.gradients, "gradient")
        elif backward:
            check_by_differences(trial, training, actual.gradients)


def check_by_differences(trial, training, gradients):
    rng = trial.case.generator()
    for at, gradient in enumerate(gradients):
        if gradient is not None:
            terms = gradient * (direction := rng.standard_normal(gradient.shape))
            assert terms.sum() == pytest.approx(trial.slope(training, at, direction), abs=1e-4 * np.abs(terms).sum())


def check_description(trial):
    made, count = trial.operation, len(trial.names)
    if not made.operator.variadic and not made.operator.numpy:
        assert [f"op_{name}" for name in made.inputs] == trial.names
    assert made.operator.auxiliary == len(trial.auxiliary)
    assert [f"op_{name}" for name in made.outputs] == trial.outputs
    given = [*trial.given, *[None] * count][:count]
    from_file = operation(trial.case.name, trial.texts, count)
    for each in (made, from_file, operation(trial.case.name, made.attributes(), count)):
        assert each.values == made.values
        assert each.infer_shapes(given) == (trial.shapes, trial.output_shapes)


def check_views_are_declared(trial):
    inputs = [sg.asarray(each, device="cpu") for each in trial.values]
    for y in [] if trial.operation.operator.views else trial.operation(inputs, False, sg.device("cpu")):
        y[...] = 1
    assert_close([x.numpy() for x in inputs], trial.values, "input")


@pytest.mark.parametrize("case", CASES if FULL else a_few_of_each(), ids=str)
def test_on_the_cpu(trial):
    check_description(trial)
    check_values(trial, sg.device("cpu"))
    check_views_are_declared(trial)


@pytest.mark.parametrize("case", sample(CASES, 3, 40), ids=str)
def test_on_opencl(trial, opencl):
    check_values(trial, opencl)


@pytest.mark.parametrize("case", sample(CASES, 2, 15), ids=str)
def test_compiled(trial, device):
    traceable = trial.operation.operator.traceable
    if traceable:
        check_values(trial, device, transform=sg.jit)
    else:
        with pytest.raises(sg.TraceError):
            check_values(trial, device, transform=sg.jit)


@pytest.mark.parametrize("dtype", [sg.float16, sg.float64])
def test_other_float_dtypes_are_kept(dtype):
    for case in sample(CASES, 40, len(CASES)):
        made = operation(case.name, case.parameters, len(case.inputs))
        given = [*[each.shape for each in case.inputs], *[None] * len(made.inputs)][: len(made.inputs)]
        values = case.draw(made.infer_shapes(given)[0])
        inputs = [sg.asarray(each.astype(dtype) if each.dtype == np.float32 else each, device="cpu") for each in values]
        outputs = made(inputs, True, sg.device("cpu"))
        assert [y.dtype for y in outputs] == made.infer_dtypes([x.dtype for x in inputs])[1], str(case)


def declarations(names):
    """For each of these that MXNet has: its own name for it, and the name and the type of each argument."""
    import ctypes

    found = {}
    for name in set(names) & set(mx.operator.get_all_registered_operators()):
        handle, count = ctypes.c_void_p(), ctypes.c_uint()
        real, *others = [ctypes.c_char_p() for _ in range(4)]
        keys, kinds, notes = [ctypes.POINTER(ctypes.c_char_p)() for _ in range(3)]
        mx.base._LIB.NNGetOpHandle(name.encode(), ctypes.byref(handle))
        places = real, others[0], count, keys, kinds, notes, *others[1:]
        mx.base._LIB.MXSymbolGetAtomicSymbolInfo(handle, *map(ctypes.byref, places))
        found[name] = real.value.decode(), [(keys[at].decode(), kinds[at].decode()) for at in range(count.value)]
    return found


def test_parameters_have_mxnets_order_and_defaults(oracle):
    declared, wrong = oracle(declarations, list(OPERATORS)), []
    for name, (real, arguments) in declared.items():
        ours = OPERATORS[name]
        if real != name or ours.numpy or name in DECLARED_OTHERWISE:
            continue
        theirs = {key: kind for key, kind in arguments if not kind.startswith(("NDArray", "Symbol"))}
        if list(ours.parameters)[: len(theirs)] != list(theirs):
            wrong.append((name, list(theirs)))
            continue
        for key, kind in theirs.items():
            parameter, (_, has_default, text) = ours.parameters[key], kind.partition("default=")
            if has_default and key != "is_int" and parameter.expected != "anything or None":
                default = parameter.read(text.strip("'"))
                if default != (
                    pytest.approx(parameter.default) if "number" in parameter.expected else parameter.default
                ):
                    wrong.append((name, key, text))
    assert not wrong, "\n".join(map(str, wrong))
    assert len(declared) > 400


def test_every_operator_is_tested():
    """Those that are not compared with MXNet are named in a test of their own."""
    compared = {OPERATORS[each.name].function for each in CASES}
    elsewhere = inspect.getsource(test_beyond_mxnet) + inspect.getsource(test_sampling)
    compared |= {each.function for name, each in OPERATORS.items() if f'"{name}"' in elsewhere}
    assert [name for name, each in OPERATORS.items() if each.function not in compared] == []
