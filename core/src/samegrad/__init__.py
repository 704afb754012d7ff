"""Arrays and automatic differentiation: the same gradient on every device, however you ask for it."""

from math import e, inf, nan, pi

from . import nn, optim, random
from ._functions import methods as _methods  # noqa: F401 - it completes the tensor
from .contract.dtypes import bool_ as bool
from ._functions.arithmetic import add, subtract, multiply, divide, floor_divide, remainder, pow, negative, positive, abs, sign, square, reciprocal, log
from ._functions.choosing import where, maximum, minimum, clip
from ._functions.creation import full, zeros, ones, empty, full_like, zeros_like, ones_like, empty_like, arange, linspace, eye
from ._functions.elementary import sqrt, exp, expm1, log1p, log2, log10, sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, asinh, acosh, atanh, atan2, floor, ceil, trunc, round
from ._functions.logic import equal, not_equal, less, less_equal, greater, greater_equal, logical_and, logical_or, logical_xor, logical_not, bitwise_and, bitwise_or, bitwise_xor, bitwise_left_shift, bitwise_right_shift, bitwise_invert, isnan, isinf, isfinite
from ._functions.manipulation import reshape, permute_dims, matrix_transpose, moveaxis, expand_dims, squeeze, flip, broadcast_to, concat, stack, pad
from ._functions.reductions import sum, mean, var, std, max, min, argmax, argmin, any, all
from ._functions.conversion import asarray, astype, stop_gradient, synchronize
from ._functions.indexing import take, take_along_axis, boolean_mask
from ._functions.products import matmul
from ._autograd.backward import backward
from ._autograd.tape import record, pause
from ._autograd.tensor import Tensor
from ._devices.device import Device
from ._devices.selection import devices, device, default_device, set_default_device
from ._transforms.derivatives import grad, value_and_grad, vjp, jvp
from ._transforms.jit import jit
from .contract.dtypes import int8, int16, int32, int64, uint8, uint16, uint32, uint64, float16, float32, float64
from .contract.errors import Error, AutogradError, DeviceError, TraceError

__version__ = "0.1.0"

newaxis = None

__all__ = ['AutogradError', 'Device', 'DeviceError', 'Error', 'Tensor', 'TraceError', 'abs', 'acos', 'acosh', 'add', 'all', 'any', 'arange', 'argmax', 'argmin', 'asarray', 'asin', 'asinh', 'astype', 'atan', 'atan2', 'atanh', 'backward', 'bitwise_and', 'bitwise_invert', 'bitwise_left_shift', 'bitwise_or', 'bitwise_right_shift', 'bitwise_xor', 'bool', 'boolean_mask', 'broadcast_to', 'ceil', 'clip', 'concat', 'cos', 'cosh', 'default_device', 'device', 'devices', 'divide', 'e', 'empty', 'empty_like', 'equal', 'exp', 'expand_dims', 'expm1', 'eye', 'flip', 'float16', 'float32', 'float64', 'floor', 'floor_divide', 'full', 'full_like', 'grad', 'greater', 'greater_equal', 'inf', 'int16', 'int32', 'int64', 'int8', 'isfinite', 'isinf', 'isnan', 'jit', 'jvp', 'less', 'less_equal', 'linspace', 'log', 'log10', 'log1p', 'log2', 'logical_and', 'logical_not', 'logical_or', 'logical_xor', 'matmul', 'matrix_transpose', 'max', 'maximum', 'mean', 'min', 'minimum', 'moveaxis', 'multiply', 'nan', 'negative', 'newaxis', 'nn', 'not_equal', 'ones', 'ones_like', 'optim', 'pad', 'pause', 'permute_dims', 'pi', 'positive', 'pow', 'random', 'reciprocal', 'record', 'remainder', 'reshape', 'round', 'set_default_device', 'sign', 'sin', 'sinh', 'sqrt', 'square', 'squeeze', 'stack', 'std', 'stop_gradient', 'subtract', 'sum', 'synchronize', 'take', 'take_along_axis', 'tan', 'tanh', 'trunc', 'uint16', 'uint32', 'uint64', 'uint8', 'value_and_grad', 'var', 'vjp', 'where', 'zeros', 'zeros_like']
