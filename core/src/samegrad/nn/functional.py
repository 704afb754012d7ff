"""The layers and losses of neural networks as functions, with PyTorch's names, arguments and layouts."""

from ._activations import log_softmax, relu, softmax
from ._linear import linear
from ._losses import cross_entropy
from ._normalization import layer_norm

__all__ = ["cross_entropy", "layer_norm", "linear", "log_softmax", "relu", "softmax"]
