"""`cross_entropy` under each of its options."""

import numpy as np
import pytest

import samegrad as sg
import samegrad.nn.functional as F
from samegrad import nn
from tests.autograd.leaves import assert_close, assert_equal, leaf, noise, refused, run, tensor

from .differences import check

WEIGHT = np.float32([0.5, 2, 1, 3])


def losses(logits, chances, weight, smoothing):
    """With the classes last."""
    scores = logits - np.log(np.exp(logits).sum(-1, keepdims=True))
    return -(scores * weight * (chances * (1 - smoothing) + smoothing / 4)).sum(-1)


def classes_last(x):
    return np.moveaxis(x, min(1, x.ndim - 1), -1)


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize("smoothing", [0, 0.2])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("shape", [(4,), (5, 4), (2, 4, 3)], ids=str)
class TestOptions:
    @pytest.mark.parametrize("ignored", [-100, 1])
    def test_class_numbers(self, shape, weighted, smoothing, reduction, ignored):
        rest = classes_last(np.empty(shape)).shape[:-1]
        labels, weight = np.resize([3, ignored, 0, 2, 3], rest), WEIGHT if weighted else np.ones(4)
        chances = np.equal.outer(labels, range(4)) * np.expand_dims(labels != ignored, -1)

        def reference(logits):
            each = losses(classes_last(logits), chances, weight, smoothing) * (labels != ignored)
            return (
                each if reduction == "none" else each.sum() / ((chances * weight).sum() if reduction == "mean" else 1)
            )

        options = {"ignore_index": ignored, "reduction": reduction, "label_smoothing": smoothing}
        given = (sg.asarray(labels), tensor(weight) if weighted else None)
        check(lambda logits: F.cross_entropy(logits, *given, **options), reference, noise(*shape))

    def test_probabilities(self, shape, weighted, smoothing, reduction):
        def reference(logits, chances):
            each = losses(classes_last(logits), classes_last(chances), WEIGHT if weighted else 1, smoothing)
            return each if reduction == "none" else getattr(each, reduction)()

        options = {"weight": tensor(WEIGHT) if weighted else None, "reduction": reduction, "label_smoothing": smoothing}
        check(lambda *given: F.cross_entropy(*given, **options), reference, noise(*shape), abs(noise(*shape, seed=1)))


def test_extreme_logits_stay_finite(device):
    logits = leaf([[1000, 0, -np.inf], [-np.inf, 0, 0]])
    assert_close(run(lambda: F.cross_entropy(logits, sg.asarray([1, -100]))), 1000)
    assert_close(logits.grad, [[1, -1, 0], [0, 0, 0]])


def test_a_mean_of_no_targets_is_nan_with_a_gradient_of_zero():
    logits = leaf(noise(2, 3))
    assert np.isnan(run(lambda: F.cross_entropy(logits, sg.asarray([-100, -100]))).item())
    assert_equal(logits.grad, np.zeros((2, 3)))


@pytest.mark.parametrize("label", [3, -1])
def test_a_class_out_of_range_is_an_error(device, label):
    with refused(IndexError, f"index {label} is out of range"):
        F.cross_entropy(sg.zeros((2, 3)), sg.asarray([0, label]))


@pytest.mark.parametrize(
    ("kind", "target", "options"),
    [
        (ValueError, [0, 1, 2], {}),
        (ValueError, [0.0, 1.0], {}),
        (TypeError, [True, False], {}),
        (ValueError, [0, 1], {"reduction": "average"}),
        (ValueError, [0, 1], {"label_smoothing": 1.5}),
    ],
)
def test_bad_arguments(kind, target, options):
    with refused(kind):
        F.cross_entropy(sg.zeros((2, 3)), sg.asarray(target), **options)


@pytest.mark.parametrize(
    ("size_average", "reduce", "reduction"),
    [(False, None, "sum"), (None, False, "none"), (False, False, "none"), (True, True, "mean")],
)
def test_the_old_way_to_name_a_reduction(size_average, reduce, reduction):
    x = sg.asarray([[0.2, 0.7], [0.4, 0.1]])
    by_class = (F.cross_entropy, F.nll_loss, nn.CrossEntropyLoss, nn.NLLLoss)
    for loss in (
        *by_class,
        *(F.mse_loss, F.l1_loss, F.smooth_l1_loss, F.kl_div),
        *(F.binary_cross_entropy, F.binary_cross_entropy_with_logits),
        *(nn.MSELoss, nn.L1Loss, nn.SmoothL1Loss, nn.KLDivLoss, nn.BCELoss, nn.BCEWithLogitsLoss),
    ):
        inputs = x, sg.arange(2) if loss in by_class else 1 - x
        old, new = (
            loss(**options)(*inputs) if isinstance(loss, type) else loss(*inputs, **options)
            for options in ({"size_average": size_average, "reduce": reduce}, {"reduction": reduction})
        )
        assert_equal(old, new.numpy())
