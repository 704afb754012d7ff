"""A compiled step that is wrong is blamed on a kernel, or else on `compile`."""

import numpy as np
import pytest

import samegrad as sg
import samegrad.nn.functional as F
from tests.transforms.shadow.suspects import SOUND, normal, scaled, suspect


def training():
    """A compiled step, and a function that shows all that it changes."""
    first, second = normal(8, 6, request="add"), normal(4, 8, seed=1, request="write")
    optimizer = sg.optim.SGD([first, second], lr=0.1, momentum=0.9)
    x, labels = normal(5, 6, seed=2), sg.arange(5) % 4

    @sg.jit
    def step():
        with sg.record():
            hidden = sg.tanh(F.relu(F.linear(x, first)) / 4)
            loss = F.cross_entropy(F.linear(hidden, second), labels)
        loss.backward()
        optimizer.step()

    return step, lambda: [each.tolist() for p in (first, second) for each in (p, p.grad)]


def blamed(device, reference="cpu"):
    with sg.default_device(device):
        step, state = training()
        before = state()
        with sg.shadow(reference or device), pytest.raises(sg.ShadowError) as error:
            step()
    assert state() == before
    return error.value


@pytest.mark.parametrize("compiles", [{}, None], ids=["compiled", "replayed"])
def test_a_kernel_is_blamed_with_the_line_that_was_traced(compiles):
    error = blamed(suspect(compiles, tanh_backward=scaled("tanh_backward", 1.001)))
    assert error.kernel == "tanh_backward"
    assert "(loss.backward()), for the gradient of " in str(error)
    assert "(hidden = sg.tanh(" in str(error)


@pytest.mark.parametrize("reference", ["cpu", None], ids=["by cpu", "by itself"])
@pytest.mark.parametrize(("kernel", "factor"), [("tanh", 1.002), ("tanh_backward", 1.002), ("matmul", np.nan)])
def test_compile_is_blamed_when_the_kernels_are_right(kernel, factor, reference):
    error = blamed(suspect({kernel: scaled(kernel, factor)}), reference)
    assert error.kernel == "compile"
    assert "(step())" in str(error).splitlines()[0]
    with np.load(error.path) as saved:
        assert f"= {kernel}(" in saved["program"].item()
        assert not np.array_equal(saved["got"], saved["expected"])


@pytest.mark.parametrize(
    ("kernel", "hook", "function"),
    [
        ("bitwise_xor", SOUND["bitwise_or"], lambda x: sg.random.uniform(4)),
        ("less", SOUND["less_equal"], lambda x: x < x.max()),
        ("maximum", np.fmax, lambda x: F.relu(sg.log(x))),
        ("exp", lambda x, out: (SOUND["exp"](x, out), x.fill(0))[0], sg.exp),
        ("check_index", lambda index, size, wrap, out: out.fill(0), lambda x: x[sg.asarray([9, 0])]),
    ],
    ids=["random bits", "a tie", "NaN swallowed", "input clobbered", "index unchecked"],
)
def test_what_rounding_cannot_excuse(kernel, hook, function):
    with sg.default_device(suspect({kernel: hook})), sg.shadow("cpu"), pytest.raises(sg.ShadowError) as error:
        sg.jit(function)(sg.asarray([-1.0, 2.0, 3.0]))
    assert error.value.kernel == "compile"


def test_a_program_that_was_compiled_earlier_is_checked_on_every_call():
    first = []

    def stale(x, out):
        first.append(np.exp(x))
        out[...] = first[0]

    with sg.default_device(suspect({"exp": stale})):
        compiled = sg.jit(sg.exp)
        compiled(normal(3))
        with sg.shadow("cpu"):
            compiled(normal(3))
            with pytest.raises(sg.ShadowError, match="^compile"):
                compiled(normal(3, seed=1))


def test_a_disagreement_on_a_second_device_undoes_the_writes_on_the_first():
    total, faulty = sg.zeros(3), suspect({"exp": scaled("exp", 2)})

    @sg.jit
    def step(x):
        total[...] += x
        return sg.exp(total.to_device(faulty))

    with sg.shadow("cpu"), pytest.raises(sg.ShadowError):
        step(normal(3))
    assert total.tolist() == [0, 0, 0]


def test_an_index_out_of_range_is_still_an_index_error(device):
    with sg.shadow("cpu"), pytest.raises(IndexError, match="index 3"):
        sg.jit(lambda x, rows: x[rows])(normal(3), sg.asarray([3]))
