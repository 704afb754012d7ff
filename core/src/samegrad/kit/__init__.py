"""What backends share: kernels over NumPy, a generator of C-family source, a memory planner and a disk cache."""

from .indexing import check_index, scatter_add
from .numpy_kernels import NumPyKernels

__all__ = ["NumPyKernels", "check_index", "scatter_add"]
