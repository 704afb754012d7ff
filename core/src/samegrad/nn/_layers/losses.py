"""The losses as layers. Weights are buffers, so they move with the module."""

from typing import Any

from ..._autograd.tensor import Tensor
from .. import functional as F
from .._arguments import fraction
from .._losses import KL_REDUCTIONS, checked_reduction
from .delegating import Delegating


class _Loss(Delegating):
    def __init__(self, size_average: bool | None = None, reduce: bool | None = None, reduction: str = "mean") -> None:
        self._remember(reduction=checked_reduction(reduction, size_average, reduce))

    def forward(self, input: Tensor, target: Tensor) -> Any:  # type: ignore[override]
        weights = {name: getattr(self, name) for name in ("weight", "pos_weight") if name in self._member_roles}
        return type(self)._function(input, target, **weights, **self._arguments())


class CrossEntropyLoss(_Loss):
    """`F.cross_entropy`.

    >>> round(sg.nn.CrossEntropyLoss()(sg.zeros((1, 2)), sg.asarray([0])).item(), 3)
    0.693
    """

    _function = F.cross_entropy

    def __init__(
        self,
        weight: Tensor | None = None,
        size_average: bool | None = None,
        ignore_index: int = -100,
        reduce: bool | None = None,
        reduction: str = "mean",
        label_smoothing: float = 0.0,
    ) -> None:
        self._remember(
            ignore_index=ignore_index,
            reduction=checked_reduction(reduction, size_average, reduce),
            label_smoothing=fraction(label_smoothing, "label_smoothing"),
        )
        self.register_buffer("weight", weight)


class NLLLoss(_Loss):
    """`F.nll_loss`.

    >>> round(sg.nn.NLLLoss()(sg.asarray([[-1.0, -3.0]]), sg.asarray([1])).item(), 3)
    3.0
    """

    _function = F.nll_loss

    def __init__(
        self,
        weight: Tensor | None = None,
        size_average: bool | None = None,
        ignore_index: int = -100,
        reduce: bool | None = None,
        reduction: str = "mean",
    ) -> None:
        self._remember(ignore_index=ignore_index, reduction=checked_reduction(reduction, size_average, reduce))
        self.register_buffer("weight", weight)


class BCELoss(_Loss):
    """`F.binary_cross_entropy`.

    >>> round(sg.nn.BCELoss()(sg.asarray([0.5]), sg.ones(1)).item(), 3)
    0.693
    """

    _function = F.binary_cross_entropy

    def __init__(
        self,
        weight: Tensor | None = None,
        size_average: bool | None = None,
        reduce: bool | None = None,
        reduction: str = "mean",
    ) -> None:
        self._remember(reduction=checked_reduction(reduction, size_average, reduce))
        self.register_buffer("weight", weight)


class BCEWithLogitsLoss(_Loss):
    """`F.binary_cross_entropy_with_logits`.

    >>> round(sg.nn.BCEWithLogitsLoss()(sg.zeros(1), sg.ones(1)).item(), 3)
    0.693
    """

    _function = F.binary_cross_entropy_with_logits

    def __init__(
        self,
        weight: Tensor | None = None,
        size_average: bool | None = None,
        reduce: bool | None = None,
        reduction: str = "mean",
        pos_weight: Tensor | None = None,
    ) -> None:
        self._remember(reduction=checked_reduction(reduction, size_average, reduce))
        self.register_buffer("weight", weight)
        self.register_buffer("pos_weight", pos_weight)


class KLDivLoss(_Loss):
    """`F.kl_div`.

    >>> round(sg.nn.KLDivLoss(reduction="batchmean")(-sg.ones((1, 1)), sg.ones((1, 1))).item(), 3)
    1.0
    """

    _function = F.kl_div

    def __init__(
        self,
        size_average: bool | None = None,
        reduce: bool | None = None,
        reduction: str = "mean",
        log_target: bool = False,
    ) -> None:
        self._remember(
            reduction=checked_reduction(reduction, size_average, reduce, KL_REDUCTIONS), log_target=log_target
        )


class MSELoss(_Loss):
    """`F.mse_loss`.

    >>> round(sg.nn.MSELoss()(sg.asarray([1.0, 3.0]), sg.zeros(2)).item(), 3)
    5.0
    """

    _function = F.mse_loss


class L1Loss(_Loss):
    """`F.l1_loss`.

    >>> round(sg.nn.L1Loss()(sg.asarray([1.0, 3.0]), sg.zeros(2)).item(), 3)
    2.0
    """

    _function = F.l1_loss


class SmoothL1Loss(_Loss):
    """`F.smooth_l1_loss`.

    >>> round(sg.nn.SmoothL1Loss()(sg.asarray([1.0, 3.0]), sg.zeros(2)).item(), 3)
    1.5
    """

    _function = F.smooth_l1_loss

    def __init__(
        self, size_average: bool | None = None, reduce: bool | None = None, reduction: str = "mean", beta: float = 1.0
    ) -> None:
        self._remember(reduction=checked_reduction(reduction, size_average, reduce), beta=beta)


class HuberLoss(_Loss):
    """`F.huber_loss`.

    >>> round(sg.nn.HuberLoss(delta=2)(sg.asarray([1.0, 3.0]), sg.zeros(2)).item(), 3)
    2.25
    """

    _function = F.huber_loss

    def __init__(self, reduction: str = "mean", delta: float = 1.0) -> None:
        self._remember(reduction=checked_reduction(reduction), delta=delta)
