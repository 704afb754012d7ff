"""Optimizers, with PyTorch's names and arguments."""

from ._optimizer import Optimizer
from ._sgd import SGD

__all__ = ["SGD", "Optimizer"]
