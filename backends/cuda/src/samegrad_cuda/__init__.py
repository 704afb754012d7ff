"""The CUDA backend of samegrad."""

from .backend import CUDABackend

__all__ = ["CUDABackend"]
