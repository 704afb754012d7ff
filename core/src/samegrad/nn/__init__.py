"""The parts of neural networks, with PyTorch's names, arguments, defaults and state-dict keys."""

from . import functional, init, utils
from ._layers.activations import ReLU, ReLU6, LeakyReLU, ELU, CELU, SELU, GELU, SiLU, Mish, Sigmoid, LogSigmoid, Tanh, Softplus, Softsign, Hardtanh, Hardsigmoid, Hardswish, GLU, Softmax, LogSoftmax, PReLU
from ._layers.attention import MultiheadAttention
from ._layers.containers import Sequential, ModuleList, ParameterList, ModuleDict
from ._layers.convolution import Conv1d, Conv2d, ConvTranspose1d, ConvTranspose2d
from ._layers.dropout import Dropout, Dropout1d, Dropout2d
from ._layers.linear import Linear, Embedding
from ._layers.losses import CrossEntropyLoss, NLLLoss, BCELoss, BCEWithLogitsLoss, KLDivLoss, MSELoss, L1Loss, SmoothL1Loss, HuberLoss
from ._layers.module import Module
from ._layers.normalization import BatchNorm1d, BatchNorm2d, GroupNorm, LayerNorm, RMSNorm
from ._layers.parameter import Parameter
from ._layers.recurrent import LSTM, GRU, RNN, LSTMCell, GRUCell
from ._layers.reshaping import Identity, Flatten, Unflatten
from ._layers.resizing import MaxPool1d, MaxPool2d, AvgPool1d, AvgPool2d, AdaptiveAvgPool1d, AdaptiveAvgPool2d, AdaptiveMaxPool1d, AdaptiveMaxPool2d, Upsample

__all__ = ['AdaptiveAvgPool1d', 'AdaptiveAvgPool2d', 'AdaptiveMaxPool1d', 'AdaptiveMaxPool2d', 'AvgPool1d', 'AvgPool2d', 'BCELoss', 'BCEWithLogitsLoss', 'BatchNorm1d', 'BatchNorm2d', 'CELU', 'Conv1d', 'Conv2d', 'ConvTranspose1d', 'ConvTranspose2d', 'CrossEntropyLoss', 'Dropout', 'Dropout1d', 'Dropout2d', 'ELU', 'Embedding', 'Flatten', 'GELU', 'GLU', 'GRU', 'GRUCell', 'GroupNorm', 'Hardsigmoid', 'Hardswish', 'Hardtanh', 'HuberLoss', 'Identity', 'KLDivLoss', 'L1Loss', 'LSTM', 'LSTMCell', 'LayerNorm', 'LeakyReLU', 'Linear', 'LogSigmoid', 'LogSoftmax', 'MSELoss', 'MaxPool1d', 'MaxPool2d', 'Mish', 'Module', 'ModuleDict', 'ModuleList', 'MultiheadAttention', 'NLLLoss', 'PReLU', 'Parameter', 'ParameterList', 'RMSNorm', 'RNN', 'ReLU', 'ReLU6', 'SELU', 'Sequential', 'SiLU', 'Sigmoid', 'SmoothL1Loss', 'Softmax', 'Softplus', 'Softsign', 'Tanh', 'Unflatten', 'Upsample', 'functional', 'init', 'utils']

for _name in __all__:
    if isinstance(_member := globals()[_name], type):
        _member.__module__ = __name__  # a pickle must name only what is public
