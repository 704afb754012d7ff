"""check_index, gather, scatter and scatter_add."""

import numpy as np
import pytest

from samegrad.contract import Error, dtypes
from tests.kit.programs import Builder, dirty, literal, strided

from .running import check, compiled, run

CASES = [((9,), 1, 1), ((9,), 1, 40), ((5, 4), 2, 30), ((6, 3, 1, 5), 1, 8), ((4, 3, 600), 2, 9), ((900, 70), 1, 2000)]


@pytest.mark.parametrize("dtype", dtypes.BASIC_DTYPES, ids=str)
def test_rows_under_any_strides(dtype):
    rng, b = np.random.default_rng(0), Builder()
    for shape, leading, count in CASES * 2:
        indices = [b.scattered(rng.integers(size, size=count), rng) for size in shape[:leading]]
        table, rows = (rng.integers(3, size=s).astype(dtype) for s in (shape, (count, *shape[leading:])))
        b.call("gather", b.scattered(table, rng), *indices, out=b.scattered(dirty(rows.shape, dtype), rng))
        for kernel in ["scatter", "scatter_add"] if dtype.kind == "f" else ["scatter"]:
            b.call(kernel, b.scattered(rows, rng), *indices, out=b.scattered(table, rng))
            b.call(kernel, literal(1, b.argument(rows)), *indices, out=b.argument(table))
    check(b)


@pytest.mark.parametrize(("dtype", "prior"), [(np.float16, 2.0**11), (np.float32, 2.0**24), (np.float64, 2.0**53)])
def test_repeats_are_summed_before_they_are_added(dtype, prior):
    b = Builder()
    out = b.argument(np.full((2, 20), prior, dtype))
    b.call("scatter_add", b.argument(np.full((8, 20), 0.5, dtype)), b.argument(np.ones(8, np.int64)), out=out)
    assert b.read(run(b), out).tolist() == [[prior] * 20, [prior + 4] * 20]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_many_repeats_do_not_drift(dtype):
    b, term, count = Builder(), dtype(0.1), 1_000_000
    values, index = (strided(b.argument(x), (count,), (0,)) for x in (term, np.int64(0)))
    out = b.call("scatter_add", values, index, out=b.argument(np.zeros(1, dtype)))
    assert b.read(run(b), out) == dtype(float(term) * count)


def test_an_infinity_among_the_repeats_stays_one():
    b = Builder()
    values, index = b.argument(np.array([0.1, np.inf, 0.2])), b.argument(np.zeros(3, np.int64))
    out = b.call("scatter_add", values, index, out=b.argument(np.zeros(1)))
    assert b.read(run(b), out) == np.inf


@pytest.mark.parametrize("shape", [(), (7,), (3, 4, 5)], ids=str)
def test_negative_indices_wrap(shape):
    rng, b = np.random.default_rng(0), Builder()
    index = b.scattered(np.asarray(rng.integers(-6, 6, shape)), rng)
    b.call("check_index", index, out=b.scattered(dirty(shape, np.int64), rng), parameters=(6, True))
    check(b)


@pytest.mark.parametrize(("bad", "wrap"), [(5, True), (-6, True), (-1, False), (-(2**63), True), (2**63 - 1, False)])
def test_a_bad_index_stops_the_program_between_its_writes(bad, wrap):
    b = Builder()
    early, late, index = b.argument(np.ones(5)), b.argument(np.ones(5)), b.argument(np.array([0, bad, 4]))
    b.call("add", early, early, out=early)
    checked = b.call("check_index", index, parameters=(5, wrap), origin="at train.py, line 3")
    b.call("add", late, early, out=late)
    b.keep(b.call("gather", late, checked, out=b.result((3,), np.float64)))
    executable, arrays = compiled(b), b.arrays()
    with pytest.raises(IndexError, match=f"index {bad} is out of range for an axis of size 5") as caught:
        executable(arrays)
    assert isinstance(caught.value, Error)
    assert caught.value.__notes__ == ["at train.py, line 3"]
    assert (b.read(arrays, early).tolist(), b.read(arrays, late).tolist()) == ([2] * 5, [1] * 5)

    b.read(arrays, index)[1] = 2
    executable(arrays)
    assert arrays[-1].tolist() == [5] * 3
