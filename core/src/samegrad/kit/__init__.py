"""What backends share.

The names here, `cache.DiskCache` and `threads.get_num_threads` are kept for good. The other modules may change with any
release, so a backend that imports one must pin the version of samegrad-core, as the built-in ones do.
"""

from .indexing import check_index, scatter_add
from .numpy_kernels import NumPyKernels

__all__ = ["NumPyKernels", "check_index", "scatter_add"]
