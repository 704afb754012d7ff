"""`check_kernel`, and the snippets that call it."""

import numpy as np
import pytest

import samegrad as sg
from samegrad.conformance import Strided, check_kernel
from samegrad.conformance._kernels import wording
from samegrad.conformance._kernels.drawing import Draw
from samegrad.conformance._kernels.table import KERNELS
from samegrad.conformance._settings import Settings


@pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)
def test_a_snippet_makes_the_very_same_call(kernel, monkeypatch):
    made = []
    monkeypatch.setattr("samegrad.conformance._kernels.checking.examine", lambda runner: made.extend(runner.calls))
    for dtype in {kernel.dtypes[-1], sg.float32 if sg.float32 in kernel.dtypes else kernel.dtypes[-1]}:
        for call in kernel.cases(Draw(Settings("cpu", effort="small"), sg.device("cpu"), kernel.name, dtype)):
            exec(wording.code("cpu", call, compiled=False), {})
            for ours, pasted in zip(call.arrays, made[-1].arrays, strict=True):
                assert (ours.layout, ours.values.dtype) == (pasted.layout, pasted.values.dtype)
                assert not call.reads(ours) or ours.values.tobytes() == pasted.values.tobytes()
            assert len(set(call.arrays)) == len(set(made[-1].arrays))
    assert made


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x: check_kernel("cpu", "exponential", x, x), "there is no kernel 'exponential'"),
        (lambda x: check_kernel("cpu", "add", x, x), r"add takes \(x, y, out\)"),
        (lambda x: check_kernel("cpu", "exp", x.tolist(), x), "x of exp must be a NumPy array"),
        (lambda x: check_kernel("cpu", "gather", x, x, x), "indices of gather must be a tuple of arrays"),
        (lambda x: check_kernel("cpu", "sum", x, x, x), "axes of sum must be no array"),
        (lambda x: check_kernel("cpu", "shift_left", x, x, x), "shift_left takes int8, .* not float32"),
        (lambda x: check_kernel("cpu", "exp", x, x[:2]), r"shapes together: x \(3,\), out \(2,\)"),
        (lambda x: check_kernel("cpu", "exp", x, x[:, None]), "shapes together"),
        (lambda x: check_kernel("tpu", "exp", x, x), "there is no device"),
        (lambda x: Strided(x, (-1,), 0), r"cannot have strides \(-1,\) and offset 0"),
        (lambda x: Strided(x, (1, 1)), "cannot have strides"),
    ],
)
def test_bad_arguments(call, words):
    with pytest.raises(sg.Error, match=words):
        call(np.ones(3, "float32"))
