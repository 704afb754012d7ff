"""A bad argument names its cause, and one of PyTorch's that samegrad lacks is never ignored."""

import numpy as np
import pytest

import samegrad as sg
import samegrad.nn.functional as F
from samegrad import nn
from tests.autograd.leaves import refused
from tests.devices import smallest

IMAGES, ROWS, INDICES = sg.ones((2, 3, 4, 4)), sg.ones((2, 3)), sg.asarray([0, 1])

UNSUPPORTED = {
    "max_norm": lambda: nn.Embedding(3, 3, max_norm=1.0),
    "norm_type": lambda: nn.Embedding(3, 3, norm_type=1.0),
    "sparse": lambda: F.embedding(INDICES, ROWS, sparse=True),
    "scale_grad_by_freq": lambda: nn.Embedding.from_pretrained(ROWS, scale_grad_by_freq=True),
    "add_bias_kv": lambda: nn.MultiheadAttention(4, 2, add_bias_kv=True),
    "add_zero_attn": lambda: nn.MultiheadAttention(4, 2, add_zero_attn=True),
    "padding_mode": lambda: nn.ConvTranspose2d(1, 1, 1, padding_mode="reflect"),
    "proj_size": lambda: nn.GRU(3, 3, proj_size=2),
    "assign": lambda: nn.ReLU().load_state_dict({}, assign=True),
    "generator.*random.seed": lambda: nn.init.kaiming_normal_(ROWS, generator=object()),
    "give dim": nn.Softmax,
}
UNKNOWN = {
    "positional": lambda: nn.RNN(1, 1, 1, "tanh", True, False, 0, False, 0),
    "memory_format": lambda: nn.ReLU().to("cpu", memory_format=None),
    "keep_vars": lambda: nn.ReLU().state_dict(keep_vars=True),
    "inplace": lambda: nn.Tanh(inplace=True),
}
VALUES = {
    "needs an input of 5 channels": lambda: nn.Conv2d(5, 1, 1)(IMAGES),
    r"1 channel, but one of shape \(3, 4, 4\) has 3": lambda: nn.Conv2d(1, 1, 1)(IMAGES[0]),
    "channels, depth, height, width": lambda: nn.MaxPool3d(2)(ROWS),
    "class numbers must be integers": lambda: F.cross_entropy(ROWS, ROWS[:, 0]),
    "give reduction alone": lambda: nn.L1Loss(reduce=False, reduction="sum"),
    "reduction must be .* or 'batchmean'": lambda: nn.KLDivLoss(reduction="batch"),
    "too small for a kernel": lambda: nn.Conv2d(3, 1, 3, dilation=2)(IMAGES),
    "needs an input .batch, channels, length": lambda: nn.Conv1d(3, 1, 1)(IMAGES),
    "must divide into 2 groups": lambda: nn.Conv2d(3, 4, 1, groups=2),
    "needs a stride of 1": lambda: nn.Conv2d(3, 1, 3, 2, "same"),
    "'same' or 'valid'": lambda: nn.Conv2d(3, 1, 3, padding="full"),
    "stride must be at least 1": lambda: nn.Conv2d(3, 1, 3, 0),
    "padding must be at least 0": lambda: F.conv2d(IMAGES, IMAGES, padding=-1),
    "one integer or 2": lambda: nn.Conv2d(3, 1, (1, 1, 1)),
    "does not fit 2 output channels": lambda: F.conv2d(IMAGES, IMAGES, sg.ones(1)),
    "cpu:0 and small": lambda: nn.Conv2d(3, 1, 1).to(smallest.DEVICE)(IMAGES),
    "output_padding": lambda: nn.ConvTranspose2d(3, 1, 1, output_padding=1)(IMAGES),
    "output of size": lambda: nn.ConvTranspose2d(3, 1, 1, padding=2)(IMAGES),
    "output_size": lambda: nn.ConvTranspose2d(3, 1, 1, 2)(IMAGES, output_size=(9, 9)),
    "at most half": lambda: F.max_pool2d(IMAGES, 2, padding=2),
    "too small": lambda: F.avg_pool2d(IMAGES, 5),
    "cannot pool": lambda: F.adaptive_avg_pool2d(IMAGES[..., :0], 1),
    "either size or": lambda: F.interpolate(IMAGES),
    "cannot scale": lambda: F.interpolate(IMAGES, scale_factor=0.1),
    "align_corners": lambda: F.interpolate(IMAGES, 2, align_corners=True),
    "antialias": lambda: F.interpolate(IMAGES, 2, antialias=True),
    "'linear' needs": lambda: F.interpolate(IMAGES, 2, mode="linear"),
    "too small for the widths": lambda: F.pad(IMAGES, (4, 0), "reflect"),
    "more than 1 value": lambda: nn.BatchNorm1d(3)(ROWS[:1]),
    "has 3 channels": lambda: nn.BatchNorm2d(4)(IMAGES),
    "of 4 axes": lambda: nn.BatchNorm2d(3)(ROWS),
    "needs running_mean": lambda: F.batch_norm(ROWS, None, None),
    "eps must be": lambda: F.rms_norm(ROWS, 3, eps=-1),
    "do not divide": lambda: F.group_norm(IMAGES, 2),
    "from 0 to 1": lambda: nn.Dropout(1.5),
    "dropout2d needs": lambda: F.dropout2d(IMAGES[0]),
    "a key": lambda: F.scaled_dot_product_attention(ROWS, ROWS.T, ROWS),
    "does not broadcast": lambda: F.scaled_dot_product_attention(ROWS, ROWS, ROWS, ROWS),
    "with the widths": lambda: nn.MultiheadAttention(4, 2)(ROWS, ROWS, ROWS),
    "key_padding_mask": lambda: nn.MultiheadAttention(3, 1)(ROWS, ROWS, ROWS, ROWS > 0),
    "LSTM needs an input": lambda: nn.LSTM(4, 2)(ROWS),
    "hidden state must have": lambda: nn.GRU(3, 2)(ROWS, ROWS),
    "are empty": lambda: nn.GRU(3, 2)(ROWS[:0]),
    "padding_idx": lambda: nn.Embedding(3, 3, 3),
    "of one shape": lambda: F.mse_loss(ROWS[:, :1], ROWS[:, 0]),
    "for logits use": lambda: nn.BCELoss()(ROWS * 2, ROWS),
    "reduction": lambda: nn.L1Loss(reduction="batchmean"),
    "needs class numbers": lambda: F.cross_entropy(ROWS, ROWS, ignore_index=0),
    "'none' or 'tanh'": lambda: F.gelu(ROWS, "sigmoid"),
    "is odd": lambda: F.glu(ROWS),
    "2 or more axes": lambda: nn.init.xavier_normal_(sg.ones(2)),
}
TYPES = {
    "must be integers": lambda: nn.Embedding(3, 3)(ROWS),
    "bool or float": lambda: F.scaled_dot_product_attention(ROWS, ROWS, ROWS, INDICES),
    "give reduction= by name": lambda: nn.MSELoss("sum"),
    "is a pair": lambda: nn.LSTM(3, 2)(ROWS, ROWS),
    "must be an integer": lambda: nn.Linear(2.0, 3),
    "integer classes": lambda: F.nll_loss(ROWS, ROWS),
    "float tensor": lambda: nn.init.normal_(INDICES),
    "maps names to tensors": lambda: nn.ReLU().load_state_dict("model.safetensors"),
}


@pytest.mark.parametrize(
    ("kind", "message", "call"),
    [
        pytest.param(kind, message, call, id=message)
        for kind, calls in ((NotImplementedError, UNSUPPORTED), (ValueError, VALUES), (TypeError, TYPES))
        for message, call in calls.items()
    ],
)
def test_refused(kind, message, call):
    with refused(kind, message):
        call()


@pytest.mark.parametrize("name", UNKNOWN)
def test_an_argument_that_was_left_out(name):
    with pytest.raises(TypeError, match=name):
        UNKNOWN[name]()


@pytest.mark.parametrize("index", [-1, 3])
@pytest.mark.parametrize("look_up", [lambda x: nn.Embedding(3, 2)(x), lambda x: F.one_hot(x, 3)])
def test_a_class_out_of_range(device, look_up, index):
    with refused(IndexError, f"index {index} is out of range"):
        look_up(sg.asarray([0, index])).numpy()


def test_a_refused_batch_leaves_the_running_statistics():
    norm = nn.BatchNorm1d(3)
    with refused(ValueError):
        norm(ROWS[:1])
    np.testing.assert_equal([x.numpy() for x in norm.buffers()], [[0, 0, 0], [1, 1, 1], 0])
