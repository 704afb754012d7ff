"""How far a float result may be from the true one. Integers and booleans are always exact."""

from typing import NamedTuple

from .dtypes import DType


class Tolerance(NamedTuple):
    """The relative error that a result may have, per dtype. A subnormal result may also be flushed to zero."""

    float16: float
    float32: float
    float64: float
    floor: float = 0.0
    """Results smaller than this are held to the absolute error of one this large, as terms may have cancelled."""

    def of(self, dtype: DType) -> float:
        """The relative error for any dtype. A complex one has that of its parts."""
        if dtype.kind not in "fc":
            return 0.0
        width = dtype.itemsize // 2 if dtype.kind == "c" else dtype.itemsize
        return {2: self.float16, 4: self.float32, 8: self.float64}[width]


EXACT = Tolerance(0, 0, 0)
ROUNDED = Tolerance(1e-3, 4e-7, 5e-16)  # OpenCL allows a float32 quotient or square root 3 units in the last place
ELEMENTARY = Tolerance(2e-3, 2e-6, 4e-15)  # and a power 16
ACCUMULATED = Tolerance(2e-3, 1e-5, 1e-13, floor=1)

KERNEL_TOLERANCES = {
    **dict.fromkeys(("add", "subtract", "multiply", "divide", "remainder", "sqrt", "tanh_backward"), ROUNDED),
    **dict.fromkeys(("pow", "atan2", "exp", "expm1", "log", "log1p", "sin", "cos", "tan", "tanh"), ELEMENTARY),
    **dict.fromkeys(("sum", "matmul", "scatter_add", "layer_norm", "layer_norm_backward"), ACCUMULATED),
    **dict.fromkeys(("convolution", "convolution_backward_input", "convolution_backward_weight"), ACCUMULATED),
    "max_pool_backward": ACCUMULATED,
    "complex_function": ELEMENTARY,
    **dict.fromkeys(("cumulative_sum", "cumulative_prod"), ACCUMULATED),
}
"""The other kernels are exact. Where terms can cancel, the error is relative to the sum of their magnitudes.

`matmul` and the convolutions may keep one running total. They are held to the table for sums of up to 512 terms and
for those that the conformance suite tries, and the error of a longer one may grow in proportion.
"""
