"""Run scikit-learn and SciPy on tensors and compare with NumPy. The arguments: a device, and a stride in `CALLS`."""

import functools
import sys

import numpy as np
import sklearn
from scipy import special, stats
from sklearn import metrics, preprocessing
from sklearn.metrics import pairwise

import samegrad as sg

rng = np.random.default_rng(0)
X, Y = rng.uniform(0.1, 0.9, (2, 16, 4)).astype(np.float32)
LABELS, GUESSES = rng.integers(0, 3, (2, 16))

CALLS = [
    *[(scaler().fit_transform, X) for scaler in (preprocessing.StandardScaler, preprocessing.MinMaxScaler)],
    (preprocessing.LabelEncoder().fit_transform, LABELS),
    *[(metric, X, Y) for metric in (metrics.r2_score, metrics.median_absolute_error)],
    *[(kernel, X, Y) for kernel in (pairwise.rbf_kernel, pairwise.cosine_similarity, pairwise.chi2_kernel)],
    (functools.partial(metrics.f1_score, average="macro"), LABELS, GUESSES),
    (metrics.roc_curve, LABELS % 2, X[:, 0]),
    *[(function, X) for function in (special.logsumexp, special.softmax, special.erf, special.gammaln)],
    *[(function, X) for function in (stats.zscore, stats.skew, stats.gmean, stats.entropy, stats.rankdata)],
    *[(test, X, Y) for test in (stats.ttest_ind, stats.kruskal)],
]


def main(device, stride):
    sklearn.set_config(array_api_dispatch=True)
    sg.set_default_device(device)
    for function, *arrays in CALLS[::stride]:
        results = function(*map(sg.asarray, arrays)), function(*arrays)
        for got, expected in zip(*[each if isinstance(each, tuple) else [each] for each in results], strict=True):
            assert isinstance(got, float) or got.device is sg.device(), function
            np.testing.assert_allclose(got, expected, 1e-4, 1e-5, err_msg=str(function))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
