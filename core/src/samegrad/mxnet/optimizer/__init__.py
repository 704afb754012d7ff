"""MXNet's optimizers, whose formulas differ from those of `samegrad.optim` in where they decay and clip."""

from .._unsupported import module_getattr
from ._base import Optimizer, create, register
from ._rules import NAG, SGD, AdaDelta, AdaGrad, Adam, Adamax, Ftrl, Nadam, RMSProp, Signum
from ._updater import Updater, get_updater

__all__ = ["NAG", "SGD", "AdaDelta", "AdaGrad", "Adam", "Adamax", "Ftrl", "Nadam", "Optimizer", "RMSProp", "Signum"]
__all__ += ["Updater", "create", "get_updater", "register"]
__getattr__ = module_getattr(__name__)

for _kind in (Optimizer, Updater, *Optimizer.opt_registry.values()):
    _kind.__module__ = __name__  # which pickles name
