"""The CUDA backend of samegrad.

Nothing in it is public. samegrad finds the plugin by its entry point.
"""

from .backend import CUDABackend as CUDABackend
