"""Whatever is wrong, the command and the error name the cause and the fix, and the cpu still works."""

import os

import pytest

from .emulating import EMULATION, emulated

REPORT = """
import samegrad as sg
from samegrad._cli import main

try:
    sg.zeros(1, device="cuda")
except sg.Error as error:
    print("error:", error)
assert (sg.ones(2) * 2).numpy().tolist() == [2, 2]
main(["devices"])
"""

COMPUTE = """
import samegrad as sg

print(sg.device("cuda").info.description, (sg.ones(2, device="cuda") * 2).numpy().tolist())
"""


def assert_explained(done, cause, fix):
    error, _, listing = done.stdout.partition("\n")
    assert error.startswith("error:"), done.stdout + done.stderr
    for text in (error, " ".join(listing.split())):
        assert cause in text
        assert fix in text
    assert "cpu:0" in listing


@pytest.mark.parametrize(
    ("settings", "variables", "cause", "fix"),
    [
        ({"driver": 0}, {}, "no NVIDIA driver is installed", "install NVIDIA driver 580 or later"),
        ({"driver": 12040}, {}, "it runs CUDA 12.4, and CuPy needs 13", 'pip install "samegrad[cuda12]"'),
        ({"gpus": 0}, {}, "finds no GPU", "nvidia-smi"),
        ({"gpus": 0}, {"CUDA_VISIBLE_DEVICES": ""}, "CUDA_VISIBLE_DEVICES=''", "unset CUDA_VISIBLE_DEVICES"),
        ({"capability": 70}, {}, "(sm_70) is too old", 'pip install "samegrad[cuda12]"'),
        ({"capability": 61}, {}, "(sm_61) is too old", "samegrad[opencl]"),
        ({"nvrtc": 14}, {}, "it runs CUDA 13.0, and NVRTC needs 14", "install a new NVIDIA driver"),
        ({"libraries": False}, {}, "cuBLAS cannot be loaded", 'pip install "samegrad[cuda]"'),
        ({}, {"SAMEGRAD_CUDA_TF32": "yes"}, "must be 0 or 1", "unset SAMEGRAD_CUDA_TF32"),
    ],
    ids=[
        "no driver",
        "old driver",
        "no GPU",
        "hidden GPU",
        "old GPU",
        "older GPU",
        "new NVRTC",
        "no cuBLAS",
        "bad setting",
    ],
)
def test_the_machine_cannot_run_cuda(settings, variables, cause, fix):
    assert_explained(emulated("-c", REPORT, settings=settings, **variables), cause, fix)


def test_the_real_cupy_without_a_gpu():
    done = emulated("-W", "error", "-c", REPORT, PYTHONPATH="", CUDA_VISIBLE_DEVICES="")
    assert_explained(done, "NVIDIA driver", "install" if "no NVIDIA" in done.stdout else "")


def test_cupy_is_missing():
    hide = """
import importlib.metadata, sys
sys.modules["cupy"], find = None, importlib.metadata.distribution
importlib.metadata.distribution = lambda name: find(name.replace("cupy", "absent"))
"""
    assert_explained(emulated("-c", hide + REPORT), "CuPy is not installed", 'pip install "samegrad[cuda]"')


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"cupy_cuda11x-13.0.dist-info/METADATA": "Name: cupy-cuda11x"}, "more than once, as cupy-cuda11x and cupy-"),
        ({"cupy/__init__.py": "raise ImportError('libstdc++ is too old')"}, "cannot be imported (libstdc++ is too"),
        ({"cupy/__init__.py": "__version__ = '13.6.0'"}, "CuPy 13.6.0 is older than 14"),
    ],
    ids=["twice", "broken", "old"],
)
def test_cupy_is_badly_installed(tmp_path, files, cause):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    assert_explained(
        emulated("-c", REPORT, PYTHONPATH=f"{tmp_path}{os.pathsep}{EMULATION}"), cause, "pip uninstall cupy-"
    )


def test_a_gpu_that_is_newer_than_nvrtc_gets_ptx():
    done = emulated("-c", COMPUTE, settings={"capability": 130})
    assert done.stdout == "Emulated GPU (sm_130) [2.0, 2.0]\n", done.stderr


def test_listing_starts_no_gpu_and_using_one_starts_no_other():
    script = """
import samegrad as sg
from cupy._emulator.machine import gpus

sg.synchronize(sg.device("cuda:0"))
x = sg.ones((9, 9), device="cuda:1")
print((x @ x).sum().item(), [gpu.started for gpu in gpus])
"""
    done = emulated("-c", script)
    assert done.stdout == "729.0 [False, True]\n", done.stderr


def test_a_forked_child_is_told_to_spawn():
    script = """
import os
import samegrad as sg

x = sg.ones(2, device="cuda")
if not os.fork():
    try:
        x + x
    except sg.Error as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""
    assert 'get_context("spawn")' in emulated("-c", script).stdout


@pytest.mark.parametrize(("setting", "expected"), [("", "(sm_90) True"), ("1", "(sm_90, TF32) False")])
def test_tf32_is_off_unless_asked_for(setting, expected):
    script = """
import numpy as np
import samegrad as sg

x = sg.full((8, 8), 1 + 2**-20, device="cuda")
print(x.device.info.description, (x @ sg.asarray(np.eye(8, dtype="f4"), device="cuda"))[0, 0].item() == 1 + 2**-20)
"""
    done = emulated("-c", script, SAMEGRAD_CUDA_TF32=setting)
    assert done.stdout == f"Emulated GPU {expected}\n", done.stderr


def test_a_thread_that_outlives_the_main_one_can_start_a_gpu():
    script = """
import threading
import samegrad as sg

device = sg.device("cuda")
threading.Thread(target=lambda: (threading.main_thread().join(), print(sg.ones(1, device=device).item()))).start()
"""
    done = emulated("-c", script)
    assert done.stdout == "1.0\n", done.stderr
