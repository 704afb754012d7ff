"""The cpu backend of samegrad: NumPy for small arrays, and generated C for large ones and for programs.

Nothing in it is public. samegrad finds the plugin by its entry point.
"""

from .backend import CpuBackend as CpuBackend
