"""Run one kernel on the reference device, from and to arrays on the host."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._arrays import dispatch, monitors, operations, ordering, scans
from ..._arrays.array import Array, spec_of
from ..._devices.accuracy import Host
from ..._devices.device import Device
from ..._devices.hook_arguments import INDEXED_KERNELS
from ...contract import DType
from ...contract.errors import DeviceError, InvalidTypeError

_GIVE_INDICES = frozenset({"check_index", "nonzero", "argsort"})

READ_OUT = frozenset({"scatter", "scatter_add"})
"""The kernels for which it matters what `out` held."""


def expected(
    reference: Device, kernel: str, inputs: Sequence[Host], parameters: tuple[Any, ...], outs: Sequence[Host]
) -> list[Host]:
    """What the kernel leaves in arrays like `outs`, which stay as they are."""
    # Two devices need not index with the same dtype.
    first_index = 1 if kernel in INDEXED_KERNELS else 0 if kernel == "check_index" else len(inputs)
    index = reference._index_dtype
    dtypes = [x.dtype if at < first_index else index for at, x in enumerate(inputs)]
    out_dtypes = [index if kernel in _GIVE_INDICES else out.dtype for out in outs]
    for dtype in (*dtypes, *out_dtypes):
        if dtype not in reference.info.dtypes:
            raise InvalidTypeError(
                f"cannot shadow the kernel {kernel} in {dtype} on {reference} ({reference.info.description}), which "
                "does not support that dtype; choose another device, or run this part inside samegrad.shadow(None)"
            )
    arrays = tuple([_uploaded(x, dtype, reference) for x, dtype in zip(inputs, dtypes, strict=True)])
    specs = [spec_of(reference, dtype, out.shape) for out, dtype in zip(outs, out_dtypes, strict=True)]
    results: Sequence[Array] = [
        dispatch.from_host(out, spec) if kernel in READ_OUT else dispatch.allocate(spec)
        for out, spec in zip(outs, specs, strict=True)
    ]
    if not dispatch.call_fused(kernel, arrays, parameters, tuple(results)):
        results = _decomposed(kernel, arrays, parameters, results)
    return [dispatch.to_host(x).astype(out.dtype, copy=False) for x, out in zip(results, outs, strict=True)]


def _uploaded(x: Host, dtype: DType, device: Device) -> Array:
    once = x[(..., *[slice(None) if stride else slice(1) for stride in x.strides])]
    if once.dtype != dtype:  # an index that is out of range must stay so
        limits = np.iinfo(min(dtype, once.dtype, key=lambda each: each.itemsize))
        once = np.asarray(once.clip(limits.min, limits.max), dtype)
    return operations.broadcast_to(dispatch.from_host(once, spec_of(device, dtype, once.shape)), x.shape)


def _decomposed(
    kernel: str, inputs: tuple[Array, ...], parameters: tuple[Any, ...], outs: Sequence[Array]
) -> Sequence[Array]:
    if kernel in dispatch.decompositions:
        dispatch.decompositions[kernel](*inputs, *parameters, *outs)
        return outs
    if kernel in _ALONG_LAST_AXIS:
        return [_ALONG_LAST_AXIS[kernel](inputs[0], len(inputs[0].spec.shape) - 1)]
    device, formula = outs[0].spec.device, monitors.formula.get()
    results = formula(device) if formula else ()
    if [x.spec.shape for x in results] != [out.spec.shape for out in outs]:
        raise DeviceError(
            f"cannot shadow the kernel {kernel} on {device}, which does not run it; choose another device"
        )
    return results


def _sorted(x: Array, axis: int) -> Array:
    order = dispatch.to_host(ordering.argsort(x, axis))
    return dispatch.from_host(np.take_along_axis(dispatch.to_host(x), order, axis), x.spec)


_ALONG_LAST_AXIS: dict[str, Callable[[Array, int], Array]] = {
    "argsort": ordering.argsort,
    "sort": _sorted,
    "cumulative_sum": scans.running_sum,
    "cumulative_prod": scans.running_product,
}
