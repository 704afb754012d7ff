"""Say in what way a call breaks the contract, if it does."""

import traceback
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._devices.accuracy import Host, kernel_misses
from ..._devices.validation import REQUIRED_HOOKS
from ...contract.errors import IndexingError
from .invocation import Invocation, Strided, holding, window
from .running import ORIGIN, Aftermath, Dirt, Runner, garbage, names_of
from .table import KERNELS


class Finding(NamedTuple):
    """`summary` follows the kernel's name, and is the same for a smaller call with the same fault."""

    summary: str
    particulars: str = ""
    got: Sequence[Host] = ()
    expected: Sequence[Host] = ()
    steady: bool = True
    """Whether a smaller call could be trusted to show it too. After an error a device may fail whatever it is given."""


def examine(runner: Runner) -> Finding | None:
    """Run the calls twice, among different garbage, and judge the memory that comes back."""
    first = runner.run(Dirt(0, 0))
    if first.declined:
        if runner.calls[0].kernel in (*REQUIRED_HOOKS, "complex_function"):
            return Finding("declines a call, which it may not")
        if any(differing(first.before[x], first.after[x]).any() for x in first.after):
            return Finding("declines a call after it has written something")
        runner.decomposed = True
        first = runner.run(Dirt(0, 0))
    second = first if first.error else runner.run(Dirt(1, 1))
    for call in runner.calls:
        try:
            expected = KERNELS[call.kernel].expected(call)
        except IndexingError as wanted:
            return _wrong_refusal(first.error, wanted, runner.compiled)
        if error := first.error or second.error:
            return raising(error)
        got = [second.values(x) for x in call.outputs]
        finding = (
            _trespass(call, first)
            or _trespass(call, second)
            or _unsteadiness(runner, call, first, second)
            or wrong_values(call, got, expected)
            or _added_in_turn(runner, call, got[0])
        )
        if finding:
            return finding if finding.got else finding._replace(got=got, expected=expected)
    return None


def raising(error: BaseException) -> Finding:
    frames = traceback.extract_tb(error.__traceback__)
    ours = [at for at, frame in enumerate(frames) if "conformance" in frame.filename and "samegrad" in frame.filename]
    lines = traceback.format_list(frames[ours[-1] + 1 if ours else 0 :] or frames)
    text = "".join(["Traceback (most recent call last):\n", *lines, *traceback.format_exception_only(error)])
    return Finding(f"raises {type(error).__name__}", text.rstrip(), steady=False)


def differing(first: Host, second: Host) -> Host:
    """Where the bits differ."""
    word = min(first.itemsize, 8)
    rows = [np.frombuffer(x.tobytes(), f"u{word}").reshape(x.size, x.itemsize // word) for x in (first, second)]
    return np.asarray((rows[0] != rows[1]).any(1)).reshape(first.shape)


def wrong_values(call: Invocation, got: Sequence[Host], expected: Sequence[Host]) -> Finding | None:
    if all(ours.tobytes() == true.tobytes() for ours, true in zip(got, expected, strict=True)):
        return None
    kernel = KERNELS[call.kernel]
    missed = kernel_misses(call.kernel, call.on_host, got, expected)
    for x, wrong, ours, true in zip(call.outputs, missed, got, expected, strict=True):
        summary = "gives wrong values"
        if not wrong.any() and (kernel.keeps_bits(call) or ours.dtype.kind == "b"):
            summary, wrong = "gives wrong bits", differing(ours, true)
        elif not wrong.any() and kernel.signed_zeros and ours.dtype.kind == "f":
            summary, wrong = "gives a zero of the wrong sign", (true == 0) & (np.signbit(ours) != np.signbit(true))
        if wrong.any():
            at = _first(wrong)
            where = f"{_element(call, x, at)} is {ours[at]!s}, and must be {true[at]!s}{_share(wrong)}"
            return Finding(summary, where, got, expected)
    return None


def _wrong_refusal(error: BaseException | None, wanted: IndexingError, compiled: bool) -> Finding | None:
    if error is None:
        return Finding("lets an index through that is out of range", f"It must raise, before it returns: {wanted}")
    if not isinstance(error, IndexingError):
        return raising(error)
    if compiled and not any(ORIGIN in note for note in getattr(error, "__notes__", ())):
        return Finding("does not say where an index is out of range", "It must add the call's origin as a note.")
    return None


def _trespass(call: Invocation, run: Aftermath) -> Finding | None:
    for x in call.arrays:
        if run.before[x].tobytes() == run.after[x].tobytes():
            continue
        changed = differing(run.before[x], run.after[x])
        if x in call.outputs:
            window(changed, x.layout)[...] = False
        if changed.any():
            (at,), name = _first(changed), names_of(call)[x]
            what = f"Element {at} of the memory of {name} went from {run.before[x][at]!s} to {run.after[x][at]!s}"
            return Finding("writes outside its output" if x in call.outputs else "changes an input", what)
    return None


def _unsteadiness(runner: Runner, call: Invocation, first: Aftermath, second: Aftermath) -> Finding | None:
    for x in call.outputs:
        one, other = first.values(x), second.values(x)
        if one.tobytes() == other.tobytes():
            continue
        moved = differing(one, other)
        at = _first(moved)
        both = f"{_element(call, x, at)} was {one[at]!s} in one run and {other[at]!s} in the next{_share(moved)}"
        kept = [
            not differing(np.asarray(y[at]), np.asarray(garbage(y.dtype, n), y.dtype))
            for n, y in enumerate((one, other))
        ]
        if any(differing(one, runner.run(Dirt(0, 0)).values(x)).any() for _ in range(5)):
            return Finding("gives other bits when it is called again", both, steady=False)
        if not differing(one, runner.run(Dirt(0, 1)).values(x)).any():
            return Finding("reads memory that is not part of its inputs", both)
        if all(kept):
            return Finding("leaves output unwritten", f"{_element(call, x, at)} holds what it held{_share(moved)}")
        return Finding("depends on what its output held before", both)
    return None


def _added_in_turn(runner: Runner, call: Invocation, got: Host) -> Finding | None:
    """This is what makes `add` leave exactly the prior plus what `write` gives."""
    if call.kernel != "scatter_add" or len(runner.calls) > 1:
        return None
    (out,) = call.outputs
    empty = holding(out, np.zeros_like(out.values))
    again = Runner(runner.device, [call.replacing({out: empty})], runner.compiled)
    with np.errstate(all="ignore"):
        once = np.asarray(out.values + again.run(Dirt(0, 0)).values(empty))
    if not (wrong := (once != got) & (once == once)).any():
        return None
    at = _first(wrong)
    what = f"{_element(call, out, at)} is {got[at]!s}, but its old value plus what a zero becomes is {once[at]!s}"
    return Finding("does not sum the repeats first and add their total once", what, [got], [once])


def _first(marked: Host) -> tuple[int, ...]:
    return tuple(np.argwhere(marked)[0].tolist())


def _element(call: Invocation, x: Strided, at: tuple[int, ...]) -> str:
    return names_of(call)[x] + (str(list(at)) if at else "")


def _share(marked: Host) -> str:
    return f" ({marked.sum()} of {marked.size} elements)" if marked.size > 1 else ""
