"""The checks, and the words for what they find."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._arrays import layouts, threefry
from ..._autograd import views
from ..._autograd.backward import pull
from ..._autograd.commit import commit
from ..._autograd.tape import GradReq, pause, record
from ..._autograd.tensor import Tensor
from ..._compiler.origins import untraceable
from ..._devices.accuracy import Host
from ..._functions.conversion import asarray
from ..._functions.operands import number
from ...contract.errors import AutogradError, InvalidTypeError, InvalidValueError
from ..derivatives import vjp
from .differences import Differences
from .subject import Subject

_MAX_ELEMENTS, _RANDOM_MIXES = 128, 24
_REQUESTS: tuple[GradReq, ...] = ("write", "add", "null")
# By the size of the narrowest float: the relative tolerance, and the absolute one for results of size 1 or more.
_TOLERANCES = {2: (3e-2, 1e-2), 4: (1e-3, 1e-5), 8: (1e-6, 1e-9)}


class WrongGradientError(AutogradError, AssertionError):
    """What `gradcheck` raises. Test runners count an `AssertionError` as a failure."""


def gradcheck(
    fun: Callable[..., Any],
    inputs: Tensor | Sequence[Any],
    *,
    order: int = 1,
    eps: float | None = None,
    atol: float | None = None,
    rtol: float | None = None,
) -> bool:
    """Check the gradient of `fun(*inputs)` by each float tensor in `inputs`, and return True or raise.

    It is compared with finite differences of step `eps`, and then under each mix of `"write"`, `"add"` and `"null"`.
    `order=2` checks the gradient's own gradient too. The step and the tolerances default to what the dtypes allow.

    >>> sg.gradcheck(lambda x, y: sg.tanh(x * y), (sg.asarray([0.5, 2.0]), sg.asarray(0.3)), order=2)
    True
    """
    if not callable(fun):
        raise InvalidTypeError(f"gradcheck takes a function, not {type(fun).__name__}")
    if layouts.integer(order, "order") < 1:
        raise InvalidValueError(f"order must be at least 1, not {order}")
    for name, value in (("eps", eps), ("atol", atol), ("rtol", rtol)):
        if value is not None and not (0 < number(value, name) < math.inf or (value == 0 and name != "eps")):
            raise InvalidValueError(f"{name} cannot be {value}")
    stream = threefry.position()
    if stream is None:
        raise untraceable("checks a gradient", "call gradcheck on the jit function, and not inside it")
    try:
        with pause():
            subject = Subject.of(fun, tuple(inputs) if isinstance(inputs, tuple | list) else (inputs,), stream)
            for reached in range(1, order + 1):
                check = _Check(subject, "gradient" if reached == 1 else f"derivative of order {reached}", atol, rtol)
                check.against_differences(eps)
                check.under_every_request()
                subject = subject.derivative(check.heads)
    finally:
        threefry.move_to(*stream)
    return True


class _Miss(NamedTuple):
    where: str
    claimed: float
    measured: float


class _Check:
    """The head gradients are random, so that one pass shows an error anywhere in the Jacobian."""

    def __init__(self, subject: Subject, what: str, atol: float | None, rtol: float | None) -> None:
        self._subject = subject
        self._what = what
        self._chance = np.random.default_rng(0)
        outputs, pull_back = vjp(subject, subject.tensors(subject.values))
        if not outputs:
            raise InvalidTypeError("gradcheck needs a function that returns a float tensor")
        results = [y.numpy() for y in outputs]
        self._weights = [np.where(np.isfinite(y), self._noise(y, 1), 0) for y in results]
        self.heads = [asarray(weights, device=y.device) for weights, y in zip(self._weights, outputs, strict=True)]
        self._gradients = [x.numpy().astype(float) for x in pull_back(self.heads)[0]]
        relative, absolute = _TOLERANCES[min(x.itemsize for x in (*subject.values, *results))]
        self._rtol = relative if rtol is None else rtol
        self._atol = absolute * min(1, max(map(_largest, results)) or 1) if atol is None else atol

    def against_differences(self, step: float | None) -> None:
        differences = Differences(self._subject, self._weights, step)
        for at, x in enumerate(self._subject.values):
            finite = np.flatnonzero(np.isfinite(x))
            chosen = np.sort(self._chance.permutation(finite)[:_MAX_ELEMENTS])
            misses = []
            for flat in chosen:
                direction = np.zeros(x.shape, np.int8)
                direction.flat[flat] = 1
                place = list(map(int, np.unravel_index(flat, x.shape)))
                misses += self._misses(differences, at, direction, f"at {place} " if place else "")
            count = f"; {len(misses)} of the {len(chosen)} elements checked are off" if misses and x.size > 1 else ""
            if not misses and len(chosen) < len(finite):
                direction = np.sign(self._noise(x, 1)) * np.isfinite(x)
                misses = self._misses(differences, at, direction, "along a random direction ")
            if misses:
                worst = max(misses, key=lambda miss: np.nan_to_num(abs(miss.claimed - miss.measured), nan=np.inf))
                raise WrongGradientError(
                    f"the {self._what} by {self._subject.names[at]} is wrong: {worst.where}it is {worst.claimed:.7g}, "
                    f"but finite differences give {worst.measured:.7g}{count}.{_hint(misses)}"
                )

    def under_every_request(self) -> None:
        count = len(self._gradients)
        if count <= 3:
            mixes = list(itertools.product(_REQUESTS, repeat=count))
        else:
            picks = self._chance.integers(len(_REQUESTS), size=(_RANDOM_MIXES, count))
            mixes = [(request,) * count for request in _REQUESTS] + [tuple(_REQUESTS[n] for n in row) for row in picks]
        for mix in mixes:
            if set(mix) != {"null"}:
                self._under(mix)

    def _misses(self, differences: Differences, at: int, direction: Host, where: str) -> list[_Miss]:
        """None if any estimate agrees with the gradient, or else one."""
        terms = self._gradients[at][direction != 0] * direction[direction != 0]
        with np.errstate(all="ignore"):
            claimed, size = float(terms.sum()), float(np.linalg.norm(terms))
        measured = math.nan
        for value, doubt in differences.slopes(at, direction):
            if abs(claimed - value) <= self._atol + self._rtol * max(size, abs(value)) + doubt < math.inf:
                return []
            measured = measured if math.isfinite(measured) else value
        return [_Miss(where, claimed, measured)]

    def _under(self, mix: tuple[GradReq, ...]) -> None:
        subject, sizes = self._subject, list(map(_largest, self._gradients))
        priors = list(map(self._noise, subject.values, [size or 1 for size in sizes]))
        tensors, buffers = subject.tensors(subject.values), subject.tensors(priors)
        for x, buffer, request in zip(tensors, buffers, mix, strict=True):
            x.attach_grad(request, buffer=None if request == "null" else buffer)
        with record():
            seeds = [(views.edge(y, 0), head) for y, head in zip(subject(tensors), self.heads, strict=True)]
        # Not `backward`, which would also change the gradients of the parameters that the function closes over.
        totals = pull(seeds, {x._node for x in tensors if x._node}, retain=False)
        commit(totals)
        for at, request in enumerate(mix):
            kept = priors[at] if request == "add" or tensors[at]._node not in totals else 0
            expected = kept + (0 if request == "null" else self._gradients[at])
            bound = self._atol + self._rtol * sizes[at]
            if not np.allclose(buffers[at].numpy(), expected, self._rtol, bound, equal_nan=True):
                raise WrongGradientError(
                    f"the {self._what} by {subject.names[at]} is right under vjp, but not with the requests {mix}; "
                    "it must depend neither on which gradients are wanted, nor on earlier calls"
                )

    def _noise(self, like: Host, size: float) -> Host:
        """Values of about that size and of either sign. None is so small that it would hide a term."""
        values = self._chance.uniform(0.5, 1, like.shape) * self._chance.choice([-size, size], like.shape)
        return np.asarray(values, like.dtype)


def _largest(x: Host) -> float:
    return float(np.abs(x[np.isfinite(x)]).max(initial=0))


def _hint(misses: list[_Miss]) -> str:
    if not all(math.isfinite(miss.measured) for miss in misses):
        return " The function is not finite near these inputs; move them into its domain."
    if not any(miss.claimed for miss in misses):
        return " Is the path cut, by detach(), stop_gradient(), an integer or NumPy?"
    ratios = [miss.claimed / miss.measured if miss.measured else math.nan for miss in misses]
    if len(ratios) > 1 and all(math.isclose(ratio, ratios[0], rel_tol=1e-4) for ratio in ratios):
        return f" Each is {ratios[0]:.5g} times what it should be."
    return ""
