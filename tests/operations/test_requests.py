"""Each operation gives the right gradient, and the very same one, however it is asked for."""

import numpy as np

from .samples import draw, strided
from .selection import DIFFERENTIABLE, gradient_dtypes, main_dtype, on_each_device, sampling, small_cases
from .trial import Trial, mixes


@on_each_device(DIFFERENTIABLE)
def test_every_mix_of_requests(device, operation):
    for dtype in gradient_dtypes(operation):
        for case in small_cases(operation):
            sample = draw(operation, dtype, case)
            written = Trial(sample, ("write",) * len(sample.floats))
            sample.check(written.run())
            written.check()
            totals = [leaf.grad.numpy() for leaf in written.leaves]
            for requests in mixes(sample):
                trial = Trial(sample, requests)
                trial.run()
                for leaf, request, prior, total in zip(trial.leaves, requests, trial.priors, totals, strict=True):
                    if request == "null":
                        assert leaf.grad is None, trial
                    else:
                        exactly = prior + total if request == "add" else total
                        np.testing.assert_array_equal(leaf.grad.numpy(), exactly, err_msg=str(trial))


@on_each_device(DIFFERENTIABLE)
def test_strided_leaves_and_head_gradient(device, operation):
    for dtype in main_dtype(operation):
        sample = draw(operation, dtype)
        for request in ("write",) if sampling() else ("write", "add"):
            trial = Trial(sample, (request,) * len(sample.floats), strided)
            trial.run()
            trial.run()
            trial.check(passes=2)
