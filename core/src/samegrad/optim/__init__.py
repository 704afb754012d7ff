"""Optimizers and schedules, with PyTorch's names and arguments."""

from . import lr_scheduler
from ._adam import Adam, AdamW
from ._optimizer import Optimizer
from ._pickling import pickle_under as _pickle_under
from ._rmsprop import RMSprop
from ._settings import Settings as _Settings  # noqa: F401 - for pickles
from ._sgd import SGD
from ._step import States as _States  # noqa: F401

__all__ = ["SGD", "Adam", "AdamW", "Optimizer", "RMSprop", "lr_scheduler"]

_pickle_under(globals(), [*__all__, "_Settings", "_States"])
