"""A stand-in for the part of CuPy that samegrad and its tests use, with GPUs that are emulated on the host.

Put the folder above on PYTHONPATH. Kernels are the real CUDA C, built by g++. Work runs as late as the streams allow,
so that a missing wait gives a wrong answer. Every public name here is held to the real package by test_signatures.py.
"""

from . import cuda
from ._arrays import asarray, from_dlpack, ndarray
from ._emulator import cublas as _cublas

__version__ = "14.0.0"
__all__ = ["asarray", "cuda", "from_dlpack", "ndarray"]

_cublas.install()
