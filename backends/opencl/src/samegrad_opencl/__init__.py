"""The OpenCL backend of samegrad."""

from .backend import OpenCLBackend

__all__ = ["OpenCLBackend"]
