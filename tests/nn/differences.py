"""Compare a function and its gradients with a NumPy reference and its finite differences."""

import numpy as np

from tests.autograd.leaves import assert_close, leaf, noise, run


def check(function, reference, *operands):
    point = [x.astype(np.float64) for x in operands]
    expected = np.asarray(reference(*point))
    head, leaves = noise(*expected.shape, seed=9), [leaf(x) for x in operands]
    assert_close(run(lambda: function(*leaves), head), expected)
    for x, tensor in zip(point, leaves, strict=True):
        slopes = np.empty_like(x)
        for at in np.ndindex(x.shape):
            x[at] += 1e-6
            above = reference(*point)
            x[at] -= 2e-6
            slopes[at] = np.sum(head * (above - reference(*point))) / 2e-6
            x[at] += 1e-6
        assert_close(tensor.grad, slopes)
