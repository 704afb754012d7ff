"""Where shadow mode holds, and what it refuses."""

import asyncio
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import samegrad as sg
from tests.devices.smallest import DEVICE as SMALLEST
from tests.environment import CHECKOUT
from tests.transforms.shadow.suspects import scaled, suspect

FAULTY = suspect(exp=scaled("exp", 2))


def is_shadowed():
    try:
        sg.exp(sg.zeros(2, device=FAULTY))
    except sg.ShadowError:
        return True
    return False


def test_it_holds_inside_the_block_and_can_be_suspended():
    with sg.shadow("cpu"):
        with sg.shadow(None):
            assert not is_shadowed()
        assert is_shadowed()
    assert not is_shadowed()


def test_it_holds_for_one_thread():
    with ThreadPoolExecutor(1) as pool, sg.shadow("cpu"):
        assert not pool.submit(is_shadowed).result()


def test_it_holds_for_one_task():
    async def task(reference):
        with sg.shadow(reference):
            await asyncio.sleep(0)
            return is_shadowed()

    async def both():
        return await asyncio.gather(task("cpu"), task(None))

    assert asyncio.run(both()) == [True, False]


def test_an_unknown_device_is_refused_at_once():
    with pytest.raises(sg.DeviceError, match="there is no device 'abacus'.*cpu"), sg.shadow("abacus"):
        pass


@pytest.mark.parametrize("jit", [lambda f: f, sg.jit], ids=["eager", "compiled"])
def test_a_dtype_that_the_reference_lacks_is_refused_and_nothing_changes(jit):
    x = sg.ones(3, dtype=sg.float64)
    with sg.shadow(SMALLEST), pytest.raises(TypeError, match="cannot shadow the kernel add in float64 on smallest:0"):
        jit(lambda x: x.__iadd__(x))(x)
    assert x.tolist() == [1, 1, 1]


SCRIPT = """
from concurrent.futures import ThreadPoolExecutor
from tests.transforms.shadow.suspects import scaled, sg, suspect
print("imported")
x = sg.zeros(2, device=suspect(exp=scaled("exp", 2)))
with sg.shadow(None):
    print(sg.exp(x).tolist())
ThreadPoolExecutor().submit(sg.exp, x).result()
"""


@pytest.mark.parametrize(
    ("value", "printed", "error"),
    [
        ("cpu", "imported\n[2.0, 2.0]\n", "samegrad.ShadowError: the kernel exp"),
        ("abacus", "imported\n", "SAMEGRAD_SHADOW is 'abacus', but there is no device"),
    ],
)
def test_the_variable_holds_for_every_thread(value, printed, error, tmp_path):
    environment = os.environ | {"SAMEGRAD_SHADOW": value, "TMPDIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", SCRIPT], cwd=CHECKOUT, env=environment, capture_output=True, text=True)
    assert done.stdout == printed
    assert error in done.stderr
