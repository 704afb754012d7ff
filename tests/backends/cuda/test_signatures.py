"""The backend runs on the emulation, so it uses nothing else. These tests hold the emulation to the real packages."""

import json

import pytest

from . import signatures
from .emulating import emulated, require_cupy


def test_each_name_of_the_emulation_is_as_in_cupy():
    done = emulated(signatures.__file__)
    assert done.returncode == 0, done.stderr
    ours = json.loads(done.stdout)
    assert ours["cupy.cuda.runtime.streamSynchronize"] == ["intptr_t stream"]
    assert ours == {path: signatures.describe(signatures.find(path)) for path in ours}


def test_the_prototypes_of_cublas_are_those_of_its_header():
    script = """
from cupy._emulator import cublas
from samegrad_cuda.blas import PROTOTYPES

assert PROTOTYPES == {name: tuple(map(cublas.C_TYPES.get, types)) for name, types in cublas.prototypes().items()}
"""
    done = emulated("-c", script)
    assert done.returncode == 0, done.stderr


def test_the_real_cublas_has_each_function_and_its_refusal_is_raised():
    require_cupy()
    from samegrad_cuda import blas

    assert blas.library().keys() == blas.PROTOTYPES.keys()
    with pytest.raises(blas.BlasError, match="cublasSetMathMode returned the cuBLAS status 1"):
        blas.library()["cublasSetMathMode"](None, 0)
