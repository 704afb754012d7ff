"""Eager kernels on large arrays run compiled steps, agree with NumPy, and give the same bits every time."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import samegrad as sg
from samegrad_cpu import CpuBackend
from samegrad_cpu.eager import kernels, launching
from tests.environment import FULL

from .running import output_of, start_python

SHAPE = (131, 259)
LAYOUTS = {
    "dense": lambda x: x,
    "transposed": lambda x: np.ascontiguousarray(x.T).T,
    "reversed with gaps": lambda x: np.repeat(x[::-1, ::-1], 2, 1)[::-1, ::-2],
}
SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, 1e-42, 3e38]

backend = CpuBackend()


@pytest.fixture(autouse=True)
def runs(monkeypatch):
    """A list that grows with each run of compiled steps. Even the exact kernels are compiled at once."""
    found, run = [], launching.Linked.__call__
    monkeypatch.setattr(launching.Linked, "__call__", lambda *arguments: found.append(run(*arguments)))
    monkeypatch.setattr(launching, "_known", type(launching._known)())
    monkeypatch.setattr(kernels, "WORTH_PLANNING", 0)
    return found


def drawn(seed, shape=SHAPE, dtype=np.float32, special=False):
    values = np.random.default_rng(seed).standard_normal(shape).astype(dtype)
    if special:
        values.flat[: 7 * len(SPECIAL)] = (np.tile, np.repeat)[seed % 2](SPECIAL, 7)
    return values


def dirty(shape=SHAPE, dtype=np.float32):
    return np.full(shape, np.nan if np.dtype(dtype).kind == "f" else 1, dtype)


ELEMENTWISE = {
    **dict.fromkeys(("add", "subtract", "multiply", "divide", "maximum", "minimum"), (2, 0)),
    **dict.fromkeys(("equal", "not_equal", "less", "less_equal"), (2, 0)),
    **dict.fromkeys(("negative", "abs", "sqrt"), (1, 0)),
    **dict.fromkeys(("exp", "expm1", "log", "log1p", "tanh", "sin", "cos"), (1, 1e-06)),
}


@pytest.mark.parametrize("layout", LAYOUTS if FULL else ["dense"])
@pytest.mark.parametrize("name", ELEMENTWISE)
def test_elementwise(name, layout, runs):
    count, tolerance = ELEMENTWISE[name]
    inputs = [LAYOUTS[layout](drawn(seed, special=True)) for seed in range(count)]
    with np.errstate(all="ignore"):
        wanted = getattr(np, name)(*inputs)
    out = dirty(dtype=wanted.dtype)
    getattr(backend, name)(*inputs, out)
    np.testing.assert_allclose(out, wanted, rtol=tolerance, atol=1e-44 if tolerance else 0)
    assert len(runs) == 1


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_broadcast_update_in_place(layout, runs):
    x, row = drawn(0), drawn(1, SHAPE[1:])
    out = LAYOUTS[layout](x.copy())
    backend.add(out, np.broadcast_to(row, SHAPE), out)
    np.testing.assert_array_equal(out, x + row)
    assert runs


@pytest.mark.parametrize("dtype", [np.float16, np.int32, np.bool_])
def test_a_cast_is_that_of_a_small_array(dtype, runs):
    x, out, wanted = drawn(0, special=True) * np.float32(1), dirty(dtype=dtype), dirty(dtype=dtype)
    backend.copy(x, out)
    for row, wanted_row in zip(x, wanted, strict=True):
        backend.copy(row, wanted_row)
    np.testing.assert_array_equal(out, wanted)
    assert len(runs) == 1


def test_complex_arrays_stay_with_numpy(runs):
    x = drawn(0) + 1j * drawn(1)
    out = np.empty_like(x)
    backend.multiply(x, x, out)
    np.testing.assert_array_equal(out, x * x)
    assert not runs


@pytest.mark.parametrize("axes", [(0,), (1,), (0, 1)])
@pytest.mark.parametrize("name", ["sum", "max"])
def test_reductions(name, axes, runs):
    x = drawn(0)[::-1]
    wanted = getattr(x.astype(np.float64), name)(axes, keepdims=True)
    out = dirty(wanted.shape)
    getattr(backend, name)(x, axes, out)
    np.testing.assert_allclose(out, wanted, atol=1e-6 * x.size / out.size)
    assert runs


@pytest.mark.parametrize(("rows", "depth", "columns"), [(67, 131, 75), (1, 1031, 515), (1031, 515, 1)])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_matmul(rows, depth, columns, layout, runs):
    x, y, out = drawn(0, (rows, depth)), drawn(1, (depth, columns)), dirty((rows, columns))
    backend.matmul(LAYOUTS[layout](x), LAYOUTS[layout](y), out)
    np.testing.assert_allclose(out, x.astype(np.float64) @ y, atol=1e-6 * depth)
    assert runs


def test_integer_matmul(runs):
    x, y = ((drawn(seed, shape) * 1e4).astype(np.int32) for seed, shape in enumerate([(67, 131), (131, 75)]))
    out = dirty((67, 75), np.int32)
    backend.matmul(x, y, out)
    np.testing.assert_array_equal(out, x @ y)
    assert runs


def test_rows_are_gathered_and_added(runs):
    table, values = drawn(0, (50, SHAPE[1])), drawn(1)
    index, out = np.random.default_rng(0).integers(0, 50, SHAPE[0]), dirty()
    backend.gather(table, (index,), out)
    np.testing.assert_array_equal(out, table[index])
    totals = np.zeros(table.shape)
    np.add.at(totals, index, values)
    wanted = table + totals.astype(np.float32)
    backend.scatter_add(values, (index,), table)
    np.testing.assert_array_equal(table, wanted)
    assert len(runs) == 2


@pytest.mark.parametrize(
    ("shape", "layout"), [(SHAPE, "dense"), ((3, 20_011), "reversed with gaps"), ((9001, 5), "transposed")]
)
@pytest.mark.parametrize("dtype", [np.float32, pytest.param(np.float64, marks=pytest.mark.full)])
def test_layer_norm(shape, layout, dtype, runs):
    x, grad = (LAYOUTS[layout](drawn(seed, shape, dtype) * 3 + 2) for seed in (0, 1))
    weight, bias = drawn(2, shape[1:], dtype)[::-1], np.broadcast_to(dtype(0.5), shape[1:])
    column, row = (shape[0], 1), shape[1:]
    got = [dirty(each, dtype) for each in (shape, column, column, shape, row, row)]
    backend.layer_norm(x, weight, bias, 1e-3, *got[:3])
    backend.layer_norm_backward(grad, x, weight, *got[1:])

    x, grad = x.astype(np.float64), grad.astype(np.float64)
    mean, scale = x.mean(1, keepdims=True), (x.var(1, keepdims=True) + 1e-3) ** -0.5
    normal, inner = (x - mean) * scale, grad * weight
    of_x = (inner - inner.mean(1, keepdims=True) - normal * (inner * normal).mean(1, keepdims=True)) * scale
    wanted = [normal * weight + bias, mean, scale, of_x, (grad * normal).sum(0), grad.sum(0)]
    for each, expected in zip(got, wanted, strict=True):
        np.testing.assert_allclose(each, expected, atol=50 * np.finfo(dtype).eps * np.abs(expected).max())
    assert len(runs) == 2


def test_the_gradients_of_layer_norm_do_not_drift_over_many_rows(runs):
    rows = 200_000
    grad, x = np.broadcast_to(0.01, (rows, 2)), np.broadcast_to([1.0, 2.0], (rows, 2))
    mean, scale = np.broadcast_to(1.5, (rows, 1)), np.broadcast_to(2.0, (rows, 1))
    got = [dirty(shape, np.float64) for shape in (x.shape, (2,), (2,))]
    backend.layer_norm_backward(grad, x, np.ones(2), mean, scale, *got)
    np.testing.assert_allclose(got[1:], [[-2000, 2000], [2000, 2000]], rtol=1e-13)
    assert len(runs) == 1


def test_an_exact_kernel_is_compiled_only_once_it_has_been_repeated(runs, monkeypatch):
    x, out = drawn(0), dirty()
    monkeypatch.setattr(kernels, "WORTH_PLANNING", 2 * x.size)
    counts = []
    for _ in range(4):
        backend.add(x, x, out)
        counts.append(len(runs))
    assert counts == [0, 0, 1, 2]


def test_changing_shapes_compile_nothing_new_and_fill_no_more_than_the_cache(monkeypatch):
    from samegrad_cpu.compiled.toolchain import Toolchain

    x, out = drawn(0, (40_000,)), dirty((40_000,))
    backend.exp(x, out)
    monkeypatch.setattr(Toolchain, "build", lambda *_: pytest.fail("compiled again"))
    monkeypatch.setattr(launching, "MOST_GEOMETRIES", 5)
    for length in range(39_000, 39_020):
        backend.exp(x[:length], out[:length])
    assert len(launching._known) == 5


def test_threads_share_one_geometry():
    inputs = [drawn(seed) for seed in range(8)]

    def total(x):
        out = dirty((1, SHAPE[1]))
        backend.sum(x, (0,), out)
        return out

    wanted = list(map(total, inputs))
    with ThreadPoolExecutor(4) as pool:
        for _ in range(10):
            np.testing.assert_array_equal(list(pool.map(total, inputs)), wanted)


@pytest.mark.skipif(not Path("/proc/self/task").is_dir(), reason="threads are counted in /proc")
def test_set_num_threads_governs_eager_calls_and_a_forked_child_goes_on():
    code = """
import os, samegrad as sg
x = sg.ones((400, 400))
before, counts = len(os.listdir("/proc/self/task")), []
for count in (1, 3):
    sg.set_num_threads(count)
    assert (x @ x)[7, 9].item() == 400
    counts.append(len(os.listdir("/proc/self/task")) - before)
import warnings; warnings.simplefilter("ignore")
if not (child := os.fork()):
    os._exit(int((x @ x)[7, 9].item() != 400))
print(counts, os.waitpid(child, 0)[1])
"""
    assert output_of(start_python(code)) == "[0, 2] 0"


TRAINING = """
import sys, samegrad as sg, samegrad.nn.functional as F
sg.random.seed(0)
x, w = sg.random.normal((ROWS, 64)), sg.random.normal((64, 64))
w.attach_grad()
with sg.record():
    loss = F.cross_entropy(F.gelu(F.layer_norm(x @ w, 64), "tanh"), sg.arange(ROWS) % 64)
loss.backward()
sg.optim.Adam([w]).step()
print(round(loss.item(), 3), "samegrad_cpu.compiled" in sys.modules)
"""


def test_small_arrays_never_load_the_compiler():
    assert output_of(start_python(TRAINING.replace("ROWS", "32"))).endswith("False")


@pytest.mark.parametrize("compiler", ["no-such-compiler", "sh -c 'case $* in *-dM*) exec cc \"$@\";; esac; exit 1' cc"])
def test_without_a_working_compiler_numpy_serves_in_silence(compiler, tmp_path, capsys):
    code = TRAINING.replace("ROWS", "1024")
    exec(code, {})
    sg.random.seed(0)
    alone = output_of(start_python(code, CC=compiler, SAMEGRAD_CACHE_DIR=str(tmp_path)))
    assert alone == capsys.readouterr().out.strip()
