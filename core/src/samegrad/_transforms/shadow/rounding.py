"""Tell whether rounding explains why a compiled program and the reference differ.

No tolerance holds for a whole program: terms cancel, and a last bit can flip a ReLU or an argmax. So the reference
runs the program several times with each result moved by its tolerance, which shows how far each element may stray.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ..._devices.accuracy import Host, error_scales, misses, widened
from ..._devices.device import Device
from ..._devices.hook_arguments import hook_arguments
from ...contract import Call, Program, View
from ...contract.tolerances import ACCUMULATED, KERNEL_TOLERANCES
from .kernels import slack
from .mirrors import strided
from .reference import expected

# A move and its opposite push a value across a threshold from whichever side. The small moves also make new ties.
_TRIALS = [(seed, sign * size) for seed, size in enumerate([1.0] * 6 + [0.25, 0.1] * 2) for sign in (1, -1)]


def evaluate(
    reference: Device, program: Program, before: Sequence[Host], seed: int = 0, shake: float = 0.0
) -> list[Host]:
    """What the passed buffers hold in the end, if each result is moved up or down by `shake` times its tolerance."""
    memory = {buffer: values.copy() for buffer, values in zip(program.passed, before, strict=True)}
    last_use = {view.buffer: at for at, call in enumerate(program.calls) for view in (*call.inputs, call.out)}
    last_use |= dict.fromkeys(program.passed, -1)
    generator = np.random.default_rng(seed)

    def array(view: View) -> Host:
        buffer = view.buffer
        if buffer not in memory:
            memory[buffer] = np.full(buffer.size, 0 if buffer.value is None else buffer.value, buffer.dtype)
        return strided(memory[buffer], view.layout)

    for at, call in enumerate(program.calls):
        inputs, out = list(map(array, call.inputs)), array(call.out)
        if shake and call.kernel == "check_index":  # a move may have pushed an index over the edge
            inputs = [np.asarray(inputs[0].clip(-call.parameters[0] * call.parameters[1], call.parameters[0] - 1))]
        (result,) = expected(reference, call.kernel, inputs, call.parameters, [out])
        with np.errstate(all="ignore"):
            out[...] = _shaken(call, inputs, out, result, generator, shake) if shake else result
        for view in (*call.inputs, call.out):
            if last_use[view.buffer] == at:
                memory.pop(view.buffer, None)
    return [memory[buffer] for buffer in program.passed]


def shaken_runs(reference: Device, program: Program, before: Sequence[Host]) -> Iterator[list[Host]]:
    return (evaluate(reference, program, before, seed, shake) for seed, shake in _TRIALS)


def far_apart(got: Host, wanted: Host) -> NDArray[np.bool_]:
    """Where two results differ by more than one sum may, of their own size or of a typical element's."""
    wrong = misses(got, wanted, 0)
    if wrong.any() and got.dtype.kind in "fc":
        typical = float(np.median(np.abs(np.nan_to_num(widened(wanted), posinf=0, neginf=0))))
        wrong = misses(got, wanted, ACCUMULATED.of(got.dtype), typical)
    return wrong


def beyond(got: Host, wanted: Host, possible: Host) -> NDArray[np.bool_]:
    """Where `got` is further from `wanted` than another sound result, `possible`, can account for."""
    with np.errstate(all="ignore"):
        got_wide, wanted_wide, wide = (x.astype(np.promote_types(x.dtype, np.float64)) for x in (got, wanted, possible))
        near = (possible != wanted) & (np.abs(got_wide - wanted_wide) <= 2 * np.abs(wide - wanted_wide))
    finite = np.isfinite(got) & np.isfinite(wanted)
    crossed = (np.isfinite(possible) == np.isfinite(got)) & misses(possible, wanted, 0)
    return np.asarray(far_apart(got, possible) & ~np.where(finite, near & np.isfinite(possible), crossed))


def _shaken(
    call: Call, inputs: list[Host], prior: Host, result: Host, generator: np.random.Generator, shake: float
) -> Host:
    if call.kernel not in KERNEL_TOLERANCES or result.dtype.kind not in "fc":
        return result
    arguments = hook_arguments(call.kernel, inputs, call.parameters, [prior])
    size = np.fmax(np.abs(widened(result)), error_scales(call.kernel, arguments, [result])[0])
    if call.kernel in ("add", "subtract"):  # fused with a product, it sees that product unrounded
        size = np.abs(widened(inputs[0])) + np.abs(widened(inputs[1]))
    tolerance = KERNEL_TOLERANCES[call.kernel].of(result.dtype) * slack(call.kernel, arguments)
    signs = generator.integers(2, size=result.shape, dtype=np.int8) * 2 - 1
    moved = np.where(np.isfinite(size) & (size > 0), result + shake * tolerance * signs * size, result)
    return np.where(np.abs(moved) < np.finfo(result.dtype).smallest_normal, 0 * moved, moved) if shake < 0 else moved
