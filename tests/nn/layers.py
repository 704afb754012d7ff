"""The layers and functions that are compared with PyTorch's, across their arguments."""

import itertools

import numpy as np

from .oracle import layer, normal

RNG = np.random.default_rng(1)
LINES, IMAGES = (2, 4, 9), (2, 4, 7, 8)
REDUCTIONS = ("mean", "sum", "none")
KINKS = np.array([-1000, -30, -6, -3, -1, -0.0, 0, 1, 3, 6, 20, 30, 1000.0])
TIES = RNG.integers(0, 3, IMAGES).astype(float)
LABELS, WEIGHTS = np.array([3, 1, 0, 1, 2, 3]), np.array([0.5, 2, 1, 3])
CHANCES = RNG.uniform(0.05, 0.95, (2, 3, 4))
SOME = RNG.random((3, 5)) < 0.6
HIDDEN = SOME & (np.arange(5) > 0)  # which leaves each query a key

_PLAIN = ("ReLU", "ReLU6", "LeakyReLU", "ELU", "CELU", "SELU", "SiLU", "Mish", "Hardtanh", "Hardswish")
ACTIVATIONS = [
    *(layer(name).on(x) for name in (*_PLAIN, "GELU", "Sigmoid", "LogSigmoid", "Tanh", "Softplus", "Softsign")
      for x in ((3, 5), KINKS)),
    *(layer(name, inplace=True).on((3, 5)) for name in _PLAIN),
    layer("Hardsigmoid").on(KINKS[abs(KINKS) >= 3]),  # between, PyTorch's slope is 1/6 in float32 alone
    layer("GELU", "tanh").on((3, 5)), layer("GELU", "tanh").on(KINKS), layer("LeakyReLU", 0.3).on(()),
    layer("ELU", 0.7).on((3, 5)), layer("CELU", 2.0).on((3, 5)), layer("Hardtanh", -0.5, 2).on((3, 5)),
    layer("Softplus", 2, 1).on((3, 5)), layer("PReLU").on(KINKS), layer("PReLU", 4).on(IMAGES),
    layer("GLU").on((3, 4)), layer("GLU", 0).on((4, 3)),
    *(layer(name, dim).on(LINES) for name in ("Softmax", "LogSoftmax") for dim in (0, -1)),
]  # fmt: skip

SIMPLE = [
    layer("Linear", 9, 3).on(LINES), layer("Linear", 4, 3, bias=False).on((4,)), layer("Linear", 4, 3).on((0, 4)),
    layer("Embedding", 5, 3).on(LABELS.reshape(2, 3)), layer("Embedding", 5, 3, -4).on(LABELS),
    layer("Flatten").on(IMAGES), layer("Flatten", 0, -2).on(IMAGES), layer("Unflatten", 1, (2, -1)).on(LINES),
    layer("Identity", 3).on((2,)), layer("Dropout", 0.0).on((2,)), layer("Dropout", 1.0).on((2,)),
    layer("pad", (1, 2, -1, 3), value=1.5).on(IMAGES),
    *(layer("pad", widths, mode).on(IMAGES) for mode in ("reflect", "replicate", "circular")
      for widths in ((1, 2, 0, 3), (-1, 2, 3, -2))),
    *(layer("normalize", p, dim).on(LINES) for p, dim in ((2, 1), (1, -1), (3, (0, 2)), (np.inf, 1))),
    layer("normalize").on(np.array([[0.0, 0], [3, 4]])), layer("normalize", 0.5).on(np.array([[0.0, 1, 4]])),
    layer("cosine_similarity").on(LINES, (1, 4, 9)), layer("cosine_similarity", -1).on((3, 4), (3, 1)),
]  # fmt: skip

VOLUMES = (2, 4, 3, 5, 6)

CONVOLUTIONS = [
    layer("Conv1d", 4, 6, 3).on(LINES), layer("Conv1d", 4, 6, 3, 2, 2, 2, 2).on(LINES[1:]),
    layer("Conv1d", 4, 2, 8, padding="same").on(LINES), layer("Conv1d", 4, 2, 8, dilation=3, padding=7).on(LINES),
    layer("Conv2d", 4, 3, 3, padding=1).on(IMAGES), layer("Conv2d", 4, 3, 1, stride=2, bias=False).on(IMAGES),
    layer("Conv2d", 4, 3, 1).on(IMAGES[1:]), layer("Conv2d", 4, 3, (7, 8), padding="valid").on(IMAGES),
    layer("Conv2d", 4, 6, (2, 3), (2, 1), (3, 0), (3, 2), 2).on(IMAGES),
    layer("Conv2d", 4, 8, 3, 2, groups=4).on(IMAGES),
    layer("Conv2d", 4, 2, 3, 3).on(IMAGES), layer("Conv2d", 4, 2, 3, 5, 4, 2).on(IMAGES),
    layer("Conv2d", 4, 2, (2, 4), padding="same", dilation=(3, 1)).on(IMAGES),
    layer("Conv2d", 4, 2, 3).on((0, 4, 5, 5)),
    *(layer("Conv2d", 4, 2, (3, 2), padding=padding, padding_mode=mode).on(IMAGES)
      for mode in ("reflect", "replicate", "circular") for padding in ((2, 1), "same")),
    layer("ConvTranspose1d", 4, 6, 3, 2, 1, 1, 2).on(LINES),
    layer("ConvTranspose1d", 4, 2, 2, 1, 0, 2, dilation=3).on(LINES),
    layer("ConvTranspose2d", 4, 3, 2, 2).on(IMAGES), layer("ConvTranspose2d", 4, 3, 4, 2, 1, bias=False).on(IMAGES[1:]),
    layer("ConvTranspose2d", 4, 2, (3, 2), (3, 1), (4, 0), (2, 1), 2, True, (1, 2)).on(IMAGES),
    layer("ConvTranspose2d", 4, 2, 1, 3, 0, 2).on(IMAGES),
    layer("ConvTranspose2d", 4, 2, 3, 2, 1).on(IMAGES, output_size=(2, 2, 14, 15)),
    layer("Conv3d", 4, 3, 3, padding=1).on(VOLUMES), layer("Conv3d", 4, 2, (1, 2, 3), 2, 1, 2, 2).on(VOLUMES[1:]),
    layer("Conv3d", 4, 2, 2, padding="same", padding_mode="circular").on(VOLUMES),
    layer("ConvTranspose3d", 4, 2, (2, 3, 1), (2, 2, 3), (0, 1, 0), 1).on(VOLUMES),
]  # fmt: skip

POOLS = [
    *(layer("MaxPool2d", *window, return_indices=True, ceil_mode=ceil).on(x) for x in (IMAGES, TIES)
      for window in ((2,), (3, 2, 1), ((2, 3), (3, 1), (1, 0), (2, 2)), (5, 1, 2), (1, 2)) for ceil in (False, True)),
    layer("MaxPool2d", 2).on(IMAGES[1:]), layer("MaxPool1d", 3, 2, 1, return_indices=True).on(LINES[1:]),
    layer("MaxPool2d", 3, 2, 1).on(np.full((1, 1, 4, 4), -np.inf)),
    layer("max_pool1d", 2).on(np.array([[1, np.nan, 3, 2]])),
    layer("MaxPool2d", 8, 3, ceil_mode=True).on(IMAGES),
    *(layer("AvgPool2d", *window, ceil, padded).on(IMAGES) for window in ((2, None, 0), (3, 2, 1), ((5, 4), (1, 3), 2))
      for ceil, padded in itertools.product((False, True), repeat=2)),
    layer("AvgPool2d", 3, 2, 1, True, divisor_override=5).on(IMAGES[1:]), layer("AvgPool1d", 4, 3, 1, True).on(LINES),
    *(layer("AdaptiveAvgPool2d", size).on(IMAGES) for size in (1, (3, 4), (None, 5), 11, (7, 8))),
    *(layer("AdaptiveMaxPool2d", size, True).on(x) for size in (1, (3, 4), (None, 5), 11) for x in (IMAGES, TIES)),
    layer("AdaptiveAvgPool1d", 4).on(LINES[1:]), layer("AdaptiveMaxPool1d", 4, True).on(LINES[1:]),
    layer("MaxPool3d", 3, 2, 1, return_indices=True).on(VOLUMES), layer("AvgPool3d", 3, 2, 1, True, False).on(VOLUMES),
    layer("AdaptiveAvgPool3d", (2, None, 4)).on(VOLUMES[1:]), layer("AdaptiveMaxPool3d", 2, True).on(VOLUMES),
]  # fmt: skip

_RESIZINGS = (
    {"size": (10, 5)}, {"size": (1, 8)}, {"scale_factor": 2}, {"scale_factor": (1.7, 0.6)},
    {"scale_factor": (1.7, 0.6), "recompute_scale_factor": True},
)  # fmt: skip
RESAMPLINGS = [
    *(layer("Upsample", mode=mode, **size).on(IMAGES) for size in _RESIZINGS
      for mode in ("nearest", "nearest-exact", "area", "bilinear", "bicubic")),
    *(layer("interpolate", mode=mode, **size, **more).on(IMAGES) for size in _RESIZINGS
      for mode in ("bilinear", "bicubic")
      for more in ({"align_corners": True}, {"antialias": True}, {"align_corners": True, "antialias": True})),
    *(layer("Upsample", scale_factor=1.1, mode=mode).on(IMAGES) for mode in ("nearest", "nearest-exact", "bilinear")),
    layer("Upsample", 13, mode="linear").on(LINES), layer("Upsample", 4).on(LINES),
    layer("Upsample", (3, 4, 2), mode="trilinear").on((1, 2, 2, 3, 4)),
]  # fmt: skip

NORMS = [
    layer("BatchNorm1d", 4).on((5, 4)), layer("BatchNorm1d", 4, 0.1, 0.3).on(LINES), layer("BatchNorm2d", 4).on(IMAGES),
    layer("BatchNorm2d", 4, momentum=None).on(IMAGES), layer("BatchNorm2d", 4, affine=False).on((1, 4, 2, 1)),
    layer("BatchNorm2d", 4, track_running_stats=False).on(IMAGES), layer("BatchNorm1d", 1).on((5, 1)),
    layer("BatchNorm3d", 4).on(VOLUMES),
    layer("GroupNorm", 2, 4).on(IMAGES), layer("GroupNorm", 4, 4, 0.1).on(LINES), layer("GroupNorm", 1, 4).on((3, 4)),
    layer("GroupNorm", 2, 4, affine=False).on(LINES),
    layer("LayerNorm", 9).on(LINES), layer("LayerNorm", (4, 9), 0.1, bias=False).on(LINES),
    layer("LayerNorm", [9], elementwise_affine=False).on(LINES),
    layer("RMSNorm", 9).on(LINES), layer("RMSNorm", (4, 9), 0.1, False).on(LINES), layer("RMSNorm", 1, 0.5).on((3, 1)),
]  # fmt: skip

_HEADS = (2, 4, 3, 6), (2, 4, 5, 6), (2, 4, 5, 2)
_SEQUENCES = (3, 2, 8), (5, 2, 8), (5, 2, 8)
ATTENTION = [
    *(layer("scaled_dot_product_attention", **options).on(*_HEADS) for options in (
        {}, {"is_causal": True}, {"scale": 0.3}, {"attn_mask": SOME}, {"dropout_p": 1.0},
        {"attn_mask": SOME * np.array([[True], [False], [True]])}, {"attn_mask": np.where(SOME, 0, -np.inf)},
    )),
    layer("scaled_dot_product_attention").on(*_HEADS, (2, 1, 3, 5)),
    layer("scaled_dot_product_attention", is_causal=True).on((5, 6), (3, 6), (3, 2)),
    layer("scaled_dot_product_attention").on((2, 4, 3, 6), (1, 1, 5, 6), (1, 1, 5, 2)),
    layer("scaled_dot_product_attention", enable_gqa=True).on((2, 4, 3, 6), (2, 2, 5, 6), (2, 2, 5, 6)),
    *(layer("MultiheadAttention", 8, 2).on(*_SEQUENCES, need_weights=wanted, **masks) for wanted in (True, False)
      for masks in ({}, {"attn_mask": HIDDEN}, {"attn_mask": HIDDEN, "key_padding_mask": HIDDEN[:2]},
                    {"attn_mask": normal(4, 3, 5), "key_padding_mask": normal(2, 5)},
                    {"attn_mask": ~np.tri(3, 5, dtype=bool), "is_causal": True})),
    layer("MultiheadAttention", 8, 4, bias=False, kdim=3, vdim=2, batch_first=True).on(
        (2, 3, 8), (2, 5, 3), (2, 5, 2), average_attn_weights=False),
    *(layer("MultiheadAttention", 8, 2, batch_first=first).on((3, 8), (5, 8), (5, 8), key_padding_mask=HIDDEN[0])
      for first in (False, True)),
]  # fmt: skip

RECURRENT = [
    *(each for name in ("LSTM", "GRU", "RNN") for each in (
        layer(name, 3, 4).on((3, 2, 3)), layer(name, 3, 4, bias=False, batch_first=True).on((2, 3, 3)),
        layer(name, 3, 2, num_layers=2, bidirectional=True).on((2, 3)),
        layer(name, 3, 2, num_layers=2, dropout=1.0).on((2, 1, 3)),
    )),
    layer("LSTM", 3, 4, 2, bidirectional=True, proj_size=2).on((2, 3, 3), [(4, 3, 2), (4, 3, 4)]),
    layer("LSTM", 3, 4).on((2, 3), [(1, 4), (1, 4)]), layer("GRU", 3, 4, 2, batch_first=True).on((3, 2, 3), (2, 3, 4)),
    layer("RNN", 3, 4, 1, "relu").on((3, 2, 3), (1, 2, 4)),
    layer("LSTMCell", 3, 4).on((2, 3), [(2, 4), (2, 4)]), layer("LSTMCell", 3, 4, False).on((3,)),
    layer("GRUCell", 3, 4).on((2, 3)), layer("GRUCell", 3, 4).on((3,), (4,)),
]  # fmt: skip

_PAIR = (2, 3, 4), (2, 3, 4)
LOSSES = [
    *(each for reduction in REDUCTIONS for each in (
        *(layer("CrossEntropyLoss", weight=weight, ignore_index=1, reduction=reduction, label_smoothing=smoothing).on(
            (6, 4), LABELS) for weight in (None, WEIGHTS) for smoothing in (0, 0.2)),
        layer("NLLLoss", weight=WEIGHTS, ignore_index=1, reduction=reduction).on((2, 4, 3), LABELS.reshape(2, 3)),
        *(layer(name, reduction=reduction).on(*_PAIR) for name in ("MSELoss", "L1Loss", "SmoothL1Loss", "HuberLoss")),
        layer("BCELoss", weight=WEIGHTS, reduction=reduction).on(CHANCES, CHANCES[::-1].copy()),
        layer("BCEWithLogitsLoss", weight=CHANCES[0], pos_weight=WEIGHTS, reduction=reduction).on((2, 3, 4), CHANCES),
        layer("KLDivLoss", reduction=reduction).on((2, 3, 4), CHANCES),
        *(layer(name, weight=CHANCES, reduction=reduction).on(*_PAIR)
          for name in ("mse_loss", "l1_loss", "huber_loss")),
    )),
    layer("CrossEntropyLoss").on((2, 4, 3), LABELS.reshape(2, 3)), layer("CrossEntropyLoss").on((4,), np.array(2)),
    layer("CrossEntropyLoss", weight=WEIGHTS[:3], label_smoothing=0.1).on((2, 3, 4), CHANCES),
    layer("NLLLoss").on((6, 4), LABELS), layer("KLDivLoss", reduction="batchmean", log_target=True).on(*_PAIR),
    layer("SmoothL1Loss", beta=0.0).on(*_PAIR), layer("SmoothL1Loss", beta=2.5).on(*_PAIR),
    layer("HuberLoss", delta=3.0).on(KINKS, np.zeros(13)), layer("L1Loss").on(KINKS, np.zeros(13)),
    layer("BCEWithLogitsLoss").on(KINKS, np.linspace(0, 1, 13)),
]  # fmt: skip

FAMILIES = (ACTIVATIONS, SIMPLE, CONVOLUTIONS, POOLS, RESAMPLINGS, NORMS, ATTENTION, RECURRENT, LOSSES)
LAYERS = [case for family in FAMILIES for case in family]
