"""Compile programs that differ in one respect, which a cache with too short a key takes for the same."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

import samegrad as sg

from ..._devices.accuracy import Host
from ..._devices.device import Device
from ...contract.tolerances import ACCUMULATED
from .._operations.samples import assert_close
from .._outcomes import Failure, FailureError, Support
from .running import require_compile

PAIRS = {
    "constant": ("x * 2 + y", "x * 3 + y"),
    "zero": ("y / (x * 0.0)", "y / (x * -0.0)"),
    "offset": ("x[0] + y[0]", "x[1] + y[0]"),
    "stride": ("x - y", "x.T - y"),
    "shape": ("x[:1] * y[:1]", "x[:2] * y[:2]"),
    "axis": ("x.sum(axis=0)", "x.sum(axis=1)"),
    "dtype": ("(x < y).astype('float32')", "(x < y).astype('int32')"),
    "operand": ("(x + y) * x", "(x + y) * y"),
    "kernel": ("x * x + y", "x * x - y"),
}

_SNIPPET = """\
import numpy as np
import samegrad as sg

for formula in (lambda x, y: {}, lambda x, y: {}):
    compiled = sg.jit(formula)
    for start in (1, 20):
        x, y = sg.reshape(sg.arange(start, start + 18, dtype=sg.float32, device="{device}"), (2, 3, 3))
        np.testing.assert_allclose(compiled(x * 1, y * 1).numpy(), formula(x, y).numpy(), rtol=1e-6)"""


def check(pair: tuple[str, str], device: Device) -> Support:
    """Each is called twice, and the second call must neither repeat the first one's result nor change it."""
    require_compile(device)
    for source in pair:
        formula = eval(f"lambda x, y: {source}")  # the report shows the very text that ran
        compiled = sg.jit(formula)
        operands = [_operands(start) for start in (1, 20)]
        results = [compiled(*map(sg.asarray, each)) for each in operands]
        for call, (each, result) in enumerate(zip(operands, results, strict=True)):
            with np.errstate(divide="ignore"):
                expected = formula(*each)
            try:
                assert_close(result, expected, ACCUMULATED, f"call {call + 1} of {source}")
            except AssertionError as error:
                details = f"Compiled in this order: {pair[0]}, then {pair[1]}\n{error}"
                raise FailureError(Failure(None, "", details, _SNIPPET.format(*pair, device=device))) from None
    return "native"


def check_threads(device: Device) -> Support:
    """The threads share one program, and so its temporaries unless the backend keeps them apart."""
    require_compile(device)

    def formula(x: Any, y: Any) -> Any:
        return (x @ y + 1) @ (y @ x - 1)

    compiled = sg.jit(formula)
    compiled(*map(sg.asarray, _operands(0)))

    def run(start: int) -> None:
        with sg.default_device(device):
            operands = _operands(start)
            for _ in range(10):
                assert_close(compiled(*map(sg.asarray, operands)), formula(*operands), ACCUMULATED, "among threads, it")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, range(4)))
    return "native"


def _operands(start: int) -> list[Host]:
    return list(np.arange(start, start + 18, dtype=np.float32).reshape(2, 3, 3))
