"""The conformance suite, which proves a backend. Its command is `samegrad conformance --device NAME`."""

from ._kernels.checking import check_kernel
from ._kernels.invocation import Strided
from ._pytest import as_pytest

__all__ = ["Strided", "as_pytest", "check_kernel"]
