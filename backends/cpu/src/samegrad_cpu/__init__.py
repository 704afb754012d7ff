"""The cpu backend of samegrad: NumPy when eager, generated C when compiled."""

from .backend import CpuBackend

__all__ = ["CpuBackend"]
