"""Each operation gives the right gradient, and the very same one, however it is asked for.

The conformance suite takes every row in float32. These tests add the other dtypes and the corner cases.
"""

from samegrad.conformance._levels.gradients import DIFFERENTIABLE
from samegrad.conformance._operations.samples import draw, small_cases, strided
from samegrad.conformance._operations.trial import Trial, mixes

from .selection import gradient_dtypes, main_dtype, on_each_device, sampling


@on_each_device(DIFFERENTIABLE, "mixes", whole=())
def test_every_mix_of_requests(device, operation):
    for dtype in gradient_dtypes(operation):
        for case in small_cases(operation):
            sample = draw(operation, dtype, case)
            written = Trial(sample, ("write",) * len(sample.floats))
            sample.check(written.run())
            written.check()
            for requests in mixes(len(sample.floats)):
                trial = Trial(sample, requests)
                trial.run()
                trial.check_against(written)


@on_each_device(DIFFERENTIABLE, "strided leaves", whole=())
def test_strided_leaves_and_head_gradient(device, operation):
    for dtype in main_dtype(operation):
        sample = draw(operation, dtype)
        for request in ("write",) if sampling() else ("write", "add"):
            trial = Trial(sample, (request,) * len(sample.floats), strided)
            trial.run()
            trial.run()
            trial.check(passes=2)
