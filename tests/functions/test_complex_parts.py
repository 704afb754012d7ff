"""Complex values on the cpu: NumPy's results, and an error for any gradient through them."""

import cmath
import pickle

import numpy as np
import pytest

import samegrad as sg
from samegrad.contract.optional import COMPLEX_FUNCTIONS, COMPLEX_KERNELS
from tests.autograd.leaves import assert_equal, leaf, refused, run

CALLS = {
    **{name: lambda xp, z, name=name: getattr(xp, name)(z) for name in COMPLEX_FUNCTIONS},
    "arithmetic": lambda xp, z: (z + 1j) * z / (2 - z) - z**2 + 2**z + xp.reciprocal(xp.square(z)),
    "reductions": lambda xp, z: xp.sum(z, axis=0) + xp.mean(z, axis=0) + xp.prod(z, axis=0) + z.cumsum(0),
    "products": lambda xp, z: (z @ z.T) * xp.vecdot(z, z) + xp.einsum("ij,kj", z, z),
    "selection": lambda xp, z: xp.where(z != z[0, 0], z[[1, 1, 0]], xp.tril(z)),
    "padding": lambda xp, z: xp.pad(z, 1, constant_values=1j),
    "tests": lambda xp, z: xp.isin(z, z[:, ::2]) ^ xp.any(z) ^ xp.isfinite(z),
}


@pytest.mark.parametrize("dtype", [sg.complex64, sg.complex128], ids=str)
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_values(call, dtype, monkeypatch):
    host = (np.random.default_rng(0).uniform(-2, 2, (3, 4, 2)) @ [1, 1j]).astype(dtype)
    expected, kernels = call(np, host), sg.device("cpu")._kernels
    for name in ("less", "maximum", "max", "negative", "abs", "exp", "scatter_add", "sort", "argsort"):
        assert name not in COMPLEX_KERNELS
        monkeypatch.setitem(kernels, name, only_real(kernels[name]))
    for wrapper in (lambda f: f, sg.jit):
        got = wrapper(lambda z: call(sg, z))(sg.asarray(host)).numpy()
        np.testing.assert_allclose(got, expected, 50 * np.finfo(dtype).eps, strict=True)


def only_real(kernel):
    def checked(x, *others):
        assert x.dtype.kind != "c"
        return kernel(x, *others)

    return checked


def test_special_values():
    z = sg.asarray([complex(cmath.inf, cmath.nan), complex(1, cmath.nan), complex(0, -cmath.inf), 3e38 + 3e38j])
    assert [test(z).tolist() for test in (sg.isinf, sg.isnan, sg.isfinite)] == [
        [1, 0, 1, 0],
        [1, 1, 0, 0],
        [0, 0, 0, 1],
    ]
    assert complex(sg.expm1(sg.asarray(complex(cmath.inf, 0)))) == cmath.inf
    assert str(sg.tanh(sg.asarray(complex(cmath.inf, 2))).item()) == "(1+0j)"
    assert complex(sg.log1p(sg.asarray(1e-20 + 0j))) == pytest.approx(1e-20, rel=1e-6, abs=0)
    assert [str(sg.full((), complex(1, zero)).item()) for zero in (0.0, -0.0)] == ["(1+0j)", "(1-0j)"]
    assert sg.unique_counts(sg.asarray([1j, 1, 1j, -1j])).counts.tolist() == [1, 2, 1]


def test_promotion_and_conversion():
    single, double = sg.ones(1), sg.ones(1, dtype=sg.float64)
    assert [each.dtype for each in (single * 1j, sg.arange(1) * 1j, sg.asarray([1, 1j]))] == [sg.complex64] * 3
    assert [each.dtype for each in (double * 1j, double * (single * 1j))] == [sg.complex128] * 2
    assert pickle.loads(pickle.dumps(single * 1j)).tolist() == np.from_dlpack(single * 1j).tolist() == [1j]


@pytest.mark.parametrize(
    "source",
    ["z < z", "z.max()", "sg.sort(z)", "z % 2", "z.var()", "sg.erf(z)", "z.astype(float)", "float(z[0])", "x.fill(1j)",
     "x.__iadd__(z)", "sg.asarray([1j], sg.float32)", "sg.clip(x, z)", "z.attach_grad()", "sg.nn.functional.relu(z)"],
)  # fmt: skip
def test_what_needs_real_numbers_says_so(source):
    with refused(TypeError, "complex"):
        eval(source, {"sg": sg, "x": sg.ones(1), "z": sg.asarray([1j])})


def test_a_device_without_them_says_so(opencl):
    with refused(TypeError, "complex64 on opencl"):
        sg.ones(1, device=opencl) * 1j


def written(x):
    buffer = sg.zeros(1, dtype=sg.complex64)
    buffer[...] = x
    return buffer.real


@pytest.mark.parametrize("wrapper", [lambda f: f, sg.jit], ids=["eager", "compiled"])
@pytest.mark.parametrize("through", [lambda x: abs(x * 1j), lambda x: sg.exp(x + 1j)[[0]].imag, written])
def test_a_gradient_through_them_raises_and_changes_nothing(wrapper, through):
    x = leaf([2], "add", prior=7)
    with refused(RuntimeError, "complex"):
        run(lambda: wrapper(lambda x: x + through(x))(x))
    assert_equal(x.grad, [7])


def test_they_may_stand_beside_the_path_of_a_gradient():
    x = leaf([2])
    run(lambda: (x * 1j, x * abs(x.detach() * 1j))[1])
    assert_equal(x.grad, [2])
    with refused(RuntimeError, "complex"):
        run(lambda: x * 1j)
