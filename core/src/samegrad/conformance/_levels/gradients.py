"""Level 3: each operation has the right gradient, and the very same one however it is asked for."""

import functools
import itertools
from collections.abc import Callable, Iterator

from ..._autograd.tensor import Tensor
from ..._devices.accuracy import Host
from ..._devices.device import Device
from ..._devices.validation import HOOKS
from ...contract import DType, dtypes
from .._operations import OPERATIONS
from .._operations.aliasing import aliased
from .._operations.description import Operation
from .._operations.samples import Sample, dense, draw_smooth, small_cases, strided, supported
from .._operations.trial import Trial, mixes
from .._outcomes import LackingError
from .._settings import Check, Settings

_FLOATS = (dtypes.float32, dtypes.float64, dtypes.float16)
_MOST_USES = 12
_MOST_MIXES = 80  # those of four leaves; beyond that, a sample unless the run is thorough

DIFFERENTIABLE = [row for row in OPERATIONS if row.differentiable and set(row.dtypes) & set(_FLOATS)]


def checks(settings: Settings) -> Iterator[Check]:
    firsts = {row.name.partition("/")[0]: row for row in reversed(DIFFERENTIABLE)}
    for row in DIFFERENTIABLE:
        name = row.name.partition("/")[0]
        function = name.rpartition(".")[2]
        for at, dtype in enumerate([dtype for dtype in _FLOATS if dtype in row.dtypes]):
            if settings.sampled(settings.by_effort(0, 0.05, 1) if at else settings.by_effort(0.06, 1, 1), row, dtype):
                counts = settings.by_effort(2, _MOST_USES if row is firsts[name] and not at else 3, _MOST_USES)
                run = functools.partial(_check, settings, row, dtype, counts)
                yield Check("gradients", row.name, run, function if function in HOOKS else None, dtype)


def _check(settings: Settings, operation: Operation, dtype: DType, counts: int, device: Device) -> None:
    if not supported(operation, [dtype]):
        raise LackingError("the device lacks a dtype that it needs")
    for row in filter(None, (operation, aliased(operation))):
        sample = draw_smooth(row, dtype, 0, settings.seed)
        _check_requests(settings, sample, counts if row is operation else settings.by_effort(1, 3, counts))
        _check_once(sample, strided)
    for case in [case for case in small_cases(operation) if case and settings.effort != "small"]:
        _check_once(draw_smooth(operation, dtype, case, settings.seed), dense)


def _check_requests(settings: Settings, sample: Sample, counts: int) -> None:
    """Take so many numbers of uses, and each mix with one of them, or in a thorough run with all."""
    rng, count = settings.rng(sample), len(sample.floats)
    every_mix = [mixes(count)[at] for at in rng.permutation(3**count - 1)[: settings.by_effort(4, _MOST_MIXES, None)]]
    every_use = rng.permutation(range(1, _MOST_USES + 1))[:counts].tolist()
    if settings.effort == "thorough":
        pairs = list(itertools.product(every_use, every_mix))
    else:
        spare = [min(every_use)] * (len(every_mix) - counts)
        pairs = list(zip(every_use + spare, itertools.cycle(every_mix)))
    for uses in sorted(every_use):
        written = Trial(sample, ("write",) * count, uses=uses)
        sample.check(written.run())
        written.check()
        for requests in [requests for times, requests in pairs if times == uses and requests != written.requests]:
            trial = Trial(sample, requests, uses=uses)
            trial.run()
            trial.check_against(written)


def _check_once(sample: Sample, place: Callable[[Host], Tensor]) -> None:
    for request in ("write", "add"):
        trial = Trial(sample, (request,) * len(sample.floats), place)
        sample.check(trial.run())
        trial.check()
