"""The layers of networks, across their parameters."""

from tests.mxnet.operators.cases import (
    between,
    case,
    changed,
    drawn,
    exactly,
    grid,
    lengths,
    one_of,
    positive,
    whole,
)

IMAGE = (2, 4, 5, 6)


def _convolution(rng, name="Convolution"):
    axes, groups = one_of(rng, 1, 2, 2, 3), one_of(rng, 1, 1, 2, 3)
    kernel, dilate = lengths(rng, axes, 1, 3), lengths(rng, axes, 1, 2 if axes < 3 else 1)
    size = [(taps - 1) * gap + more for taps, gap, more in zip(kernel, dilate, lengths(rng, axes, 1, 5), strict=True)]
    batch, channels, filters = lengths(rng, 3, 1, 3)
    return case(
        name,
        (batch, channels * groups, *size),
        kernel=kernel,
        stride=lengths(rng, axes, 1, 3),
        dilate=dilate,
        pad=lengths(rng, axes, 0, 2),
        num_filter=filters * groups,
        num_group=groups,
        no_bias=one_of(rng, True, False),
    )


def _deconvolution(rng):
    made = _convolution(rng, "Deconvolution")
    p = made.parameters
    p["dilate"] = tuple([gap if step == 1 else 1 for gap, step in zip(p["dilate"], p["stride"], strict=True)])
    p["adj"] = tuple([int(rng.integers(step)) for step in p["stride"]])
    p["pad"] = tuple([min(pad, taps - 1) for pad, taps in zip(p["pad"], p["kernel"], strict=True)])
    return made


def _pooling(rng):
    axes, kind = one_of(rng, 1, 2, 2, 3), one_of(rng, "max", "max", "avg", "avg", "sum", "lp")
    kernel, batch = lengths(rng, axes, 1, 4), lengths(rng, 2, 1, 3)
    size = tuple([taps + more for taps, more in zip(kernel, lengths(rng, axes, 0, 5), strict=True)])
    last = one_of(rng, False, False, True)
    options = {"avg": {"count_include_pad": one_of(rng, None, True, False)}, "lp": {"p_value": one_of(rng, 1, 2, 3)}}
    stride = tuple([int(rng.integers(1, taps + 1)) for taps in kernel])
    return case(
        "Pooling",
        between((batch[0], *size, batch[1]) if last else batch + size, 0.1 if kind == "lp" else -1, 1),
        kernel=kernel,
        pool_type=kind,
        stride=stride,
        pad=tuple([int(rng.integers(taps - step + 1)) for taps, step in zip(kernel, stride, strict=True)]),
        pooling_convention=one_of(rng, "valid", "full"),
        global_pool=bool(rng.random() < 0.15),
        layout=["NWC", "NHWC", "NDHWC"][axes - 1] if last else None,
        **options.get(kind, {}),
    )


def _channels_last_convolution(mx, data, weight, bias):
    data, weight = [mx.sym.transpose(each, (0, 3, 1, 2)) for each in (data, weight)]
    y = mx.sym.Convolution(data, weight, bias, kernel=(3, 2), stride=(2, 1), num_filter=4, num_group=2)
    return mx.sym.transpose(y, (0, 2, 3, 1))


def _dilated_deconvolution(mx, data, weight):
    """MXNet's own is wrong on the cpu where an axis has both a stride and a dilation, so the zeros are put in here."""
    spread = mx.sym.UpSampling(weight, scale=2, sample_type="nearest")
    mask = mx.sym.reshape(1 - mx.sym.arange(4) % 2, (1, 1, 1, 4))
    spread = mx.sym.broadcast_mul(mx.sym.broadcast_mul(spread, mask), mask.swapaxes(2, 3))
    spread = mx.sym.slice(spread, (0, 0, 0, 0), (None, None, 3, 3))
    return mx.sym.Deconvolution(data, spread, kernel=(3, 3), stride=(2, 3), num_filter=3)


WINDOWS = [
    case("Deconvolution", IMAGE, kernel=(2, 2), stride=(2, 3), dilate=(2, 2), num_filter=3).but(
        stand_in=_dilated_deconvolution
    ),
    *drawn(_convolution, 24),
    *drawn(_deconvolution, 16),
    *drawn(_pooling, 50),
    case("Convolution", IMAGE, kernel=(3, 3), num_filter=2, workspace=256, cudnn_tune="off", layout="NCHW"),
    case("Convolution", (2, 5, 4, 6), kernel=(3, 2), stride=(2, 1), num_filter=4, num_group=2, layout="NHWC").but(
        stand_in=_channels_last_convolution
    ),
    case("Convolution_v1", IMAGE, kernel=(2, 3), num_filter=3),
    case("Convolution_v1", IMAGE, kernel=(2, 2), dilate=(2, 2), num_filter=3),
    case("Convolution_v1", IMAGE, kernel=(2, 2), stride=(2, 2), dilate=(2, 2), num_filter=3).but(
        gradients="differences"
    ),
    *grid("Deconvolution", IMAGE, kernel=(4, 3), stride=(2, 2), num_filter=3, target_shape=[(10, 12), (9, 13), (0, 0)]),
    *grid("Pooling", IMAGE, kernel=(2, 2), stride=(3, 3), pool_type=["max", "sum"], pooling_convention="full"),
    *grid(
        "Pooling", IMAGE, kernel=(3, 3), stride=(2, 2), pad=(1, 1), pool_type=["max", "avg"], pooling_convention="full"
    ),
    *grid("Pooling", IMAGE, pool_type=["max", "avg", "sum"], global_pool=True),
    case("Pooling", whole(IMAGE, 0, 2), kernel=(3, 2)),
    case("Pooling", whole((1, 2, 3, 4, 4), 0, 2), kernel=(2, 2, 2)),
    *grid(
        "Pooling_v1",
        between(IMAGE, -1, 0.2),
        kernel=(3, 3),
        stride=(2, 2),
        pad=(1, 1),
        pool_type=["max", "avg"],
        pooling_convention=["valid", "full"],
    ),
    case("Pooling_v1", IMAGE, kernel=(2, 2), global_pool=True, pool_type="avg"),
    *grid("_contrib_AdaptiveAvgPooling2D", IMAGE, output_size=[(), 2, (3, 4), (7, 7)]),
]

RESIZING = [
    *grid("UpSampling", IMAGE, scale=[1, 2, 3], sample_type="nearest", num_args=1),
    *grid(
        "UpSampling",
        (2, 3, 4, 6),
        (2, 3, 2, 3),
        scale=2,
        sample_type="nearest",
        num_args=2,
        multi_input_mode=["concat", "sum"],
    ),
    *grid("UpSampling", IMAGE, scale=[2, 3, 4], sample_type="bilinear", num_filter=4, num_args=2),
    *grid("_contrib_BilinearResize2D", IMAGE, height=[1, 3, 9], width=[6, 11], align_corners=[True, False]),
    *grid("_contrib_BilinearResize2D", IMAGE, scale_height=[0.6, 2], scale_width=1.5, mode=["size", "odd_scale"]),
    *grid("_contrib_BilinearResize2D", IMAGE, mode=["to_even_down", "to_even_up", "to_odd_down", "to_odd_up"]),
    case("_contrib_BilinearResize2D", IMAGE, (1, 1, 8, 3), mode="like").but(gradients="differences"),
    *grid("Crop", IMAGE, num_args=1, h_w=(2, 3), offset=[(0, 0), (3, 1)], center_crop=[False, True]),
    *grid("Crop", IMAGE, (2, 1, 4, 3), num_args=2, offset=(1, 2), center_crop=[False, True]),
    *grid("Pad", IMAGE, mode=["constant", "edge", "reflect"], pad_width=(0, 0, 0, 0, 1, 2, 3, 0), constant_value=1.5),
    *grid("Pad", (1, 2, 3, 4, 3), mode=["constant", "edge", "reflect"], pad_width=(0, 0, 0, 0, 1, 2, 3, 0, 1, 1)),
    case("depth_to_space", (2, 8, 2, 3), block_size=2),
    case("space_to_depth", (2, 2, 6, 3), block_size=3),
]

_STATISTICS = (None, None, None, positive())
NORMALIZATION = [
    *grid("BatchNorm", IMAGE, *_STATISTICS, fix_gamma=[True, False], use_global_stats=[False, True], axis=[1, -1, 0]),
    *[
        case("BatchNorm", shape, *_STATISTICS, fix_gamma=False, eps=2e-5, momentum=0.7)
        for shape in [(5, 3), (1, 3), (3, 2, 4)]
    ],
    case("BatchNorm", IMAGE, *_STATISTICS, output_mean_var=True).but(modes=(False,), gradients="none"),
    *grid("LayerNorm", (3, 4, 5), axis=[-1, 0, 1], eps=[1e-5, 0.1]),
    case("LayerNorm", (3, 4, 5), output_mean_var=True).but(gradients="differences"),
    case("InstanceNorm", IMAGE),
    case("InstanceNorm", (2, 3, 7), eps=0.1),
    *grid("GroupNorm", IMAGE, num_groups=[1, 2, 4]),
    case("GroupNorm", IMAGE, num_groups=2, output_mean_var=True).but(gradients="differences"),
    *grid("L2Normalization", IMAGE, mode=["instance", "channel", "spatial"], eps=[1e-10, 0.5]),
    *grid("LRN", (2, 7, 3, 2), nsize=[1, 3, 5, 7], alpha=0.3),
    case("LRN", IMAGE, nsize=3, beta=0.5, knorm=1),
]

ACTIVATIONS = [
    *grid("Activation", IMAGE, act_type=["relu", "sigmoid", "softrelu", "softsign", "tanh"]),
    *grid("LeakyReLU", IMAGE, act_type=["leaky", "elu", "gelu", "prelu"], slope=[0.25, 1.5]),
    case("LeakyReLU", IMAGE, act_type="selu").but(gradients="differences"),
    case("LeakyReLU", IMAGE, (1,), act_type="prelu"),
    *[case("LeakyReLU", shape, act_type="prelu") for shape in [(3, 4), (2, 3, 4)]],
    case("hard_sigmoid", between(IMAGE, -4, 4)),
    *grid("smooth_l1", IMAGE, scalar=[1, 0.5, 2]),
    case("Dropout", IMAGE, p=0.3).but(modes=(False,), gradients="none"),
    case("Dropout", IMAGE, p=0),
    *[
        each
        for name in ("softmax", "log_softmax", "softmin")
        for each in grid(name, IMAGE, axis=[-1, 1], temperature=[None, 2.5])
    ],
    *grid("softmax", (3, 3, 3), whole((3, 3), 0, 4, "int32"), use_length=True, axis=[-1, 1]),
    case("SoftmaxActivation", IMAGE, mode="channel"),
    case("SoftmaxActivation", IMAGE).but(gradients="differences"),
    case("SoftmaxActivation", (3, 4)),
    case("softmax_cross_entropy", (5, 4), whole((5,), 0, 4)),
]

_NORMALIZATIONS = ["null", "batch", "valid"]
HEADS = [
    *grid(
        "SoftmaxOutput",
        (6, 4),
        whole(None, 0, 4),
        normalization=_NORMALIZATIONS,
        ignore_label=1,
        use_ignore=[False, True],
    ),
    *grid(
        "SoftmaxOutput",
        (3, 4, 2, 3),
        whole(None, -1, 4),
        multi_output=True,
        use_ignore=True,
        normalization=_NORMALIZATIONS,
    ),
    *[
        case("SoftmaxOutput", (3, 4, 2, 3), whole(label, 0, 4), multi_output=True)
        for label in [(3, 2, 3), (3, 1, 2, 3)]
    ],
    *grid("SoftmaxOutput", (2, 3, 4), whole(None, 0, 4), preserve_shape=True, normalization=_NORMALIZATIONS),
    *grid("SoftmaxOutput", (6, 4), whole(None, 0, 4), grad_scale=0.3, smooth_alpha=[0, 0.2]),
    *grid("SoftmaxOutput", (6, 4), between((6, 4), 0, 1), grad_scale=2, normalization=["null", "batch"]),
    case("SoftmaxOutput", (3, 4, 1, 1), whole(None, 0, 4)),
    case("SoftmaxOutput", (3, 4), exactly([-1, -1, -1]), use_ignore=True, normalization="valid"),
    case("Softmax", (3, 4), whole(None, 0, 4)),
    *[
        case(f"{kind}RegressionOutput", *inputs, grad_scale=1.5)
        for kind in ("Linear", "Logistic", "MAE")
        for inputs in [[(4, 1)], [(4, 3)], [(4,)], [(2, 3, 2), (2, 6)]]
    ],
    *grid("SVMOutput", (6, 4), whole(None, 0, 4), use_linear=[False, True], margin=0.7, regularization_coefficient=1.5),
    *grid("MakeLoss", (6, 4), normalization=_NORMALIZATIONS, grad_scale=0.4, valid_thresh=0.2),
    case("make_loss", (6, 4)),
]

_LENGTHS = exactly([2, 4, 1])
SEQUENCES = [
    *grid(
        "RNN",
        (4, 3, 5),
        between(None, -0.5, 0.5),
        mode=["lstm", "gru", "rnn_tanh", "rnn_relu"],
        state_size=4,
        num_layers=[1, 3],
        bidirectional=[False, True],
        state_outputs=[False, True],
    ),
    *changed(
        grid(
            "RNN",
            (4, 3, 5),
            mode="lstm",
            state_size=4,
            projection_size=2,
            num_layers=2,
            bidirectional=[False, True],
            state_outputs=True,
        ),
        modes=(False,),
        gradients="differences",
    ),
    case("RNN", (4, 3, 5), mode="gru", state_size=2, num_layers=2, p=0.5).but(modes=(False,), gradients="none"),
    *[case(name, (4, 3, 2)) for name in ("SequenceMask", "SequenceLast", "SequenceReverse")],
    *[case(name, (4, 3, 2), _LENGTHS, use_sequence_length=True) for name in ("SequenceLast", "SequenceReverse")],
    *[case(name, (3, 4), _LENGTHS, use_sequence_length=True, axis=1) for name in ("SequenceMask", "SequenceLast")],
    case("SequenceMask", (4, 3, 2, 2), exactly([0, 4, 3]), use_sequence_length=True, value=-2.5),
    case("SequenceLast", (3, 4, 2), axis=1),
]

PRODUCTS = [
    *grid("FullyConnected", (2, 3, 4), num_hidden=5, flatten=[True, False], no_bias=[False, True]),
    case("FullyConnected", (4,), num_hidden=3),
    case("FullyConnected", (2, 4), None, (3, 1), num_hidden=3).but(gradients="differences"),
    *grid("dot", (3, 3), (3, 3), transpose_a=[False, True], transpose_b=[False, True]),
    *grid("dot", (3, 2, 3), (3, 4, 3), transpose_a=[False, True], transpose_b=[False, True]),
    *[case("dot", *shapes) for shapes in [((4,), (4,)), ((3, 4), (4,)), ((4,), (4, 2))]],
    *[
        each
        for name, extra in [("batch_dot", {}), ("_linalg_gemm2", {"alpha": 1.5})]
        for each in grid(name, (2, 3, 3), (2, 3, 3), transpose_a=[False, True], transpose_b=[False, True], **extra)
    ],
    case("batch_dot", (2, 2, 3, 4), (2, 2, 5, 4), transpose_b=True),
    case("_linalg_gemm", (4, 3), (4, 2), (3, 2), transpose_a=True, alpha=2, beta=0.5),
    *grid("_linalg_syrk", (2, 3, 4), transpose=[False, True], alpha=0.5),
    *[case("_npi_matmul", *shapes) for shapes in [((4,), (3, 4, 2)), ((3, 4), (4,))]],
    case("_npi_matmul", (2, 1, 3, 4), (5, 4, 2)).but(gradients="differences"),
    *[case("_np_dot", *shapes) for shapes in [((2, 3, 4), (5, 4, 2)), ((3, 4), (4,)), ((4,), (4,))]],
    case("_npi_einsum", (2, 3, 4), (2, 5, 4), num_args=2, subscripts="bik,bjk->bij"),
    case("_npi_einsum", (2, 3, 4), (4, 5), num_args=2, subscripts="...k,ka"),
    case("_npi_tensordot", (2, 3, 4), (4, 5, 2), a_axes_summed=(0, 2), b_axes_summed=(2, 0)),
    case("_npi_tensordot_int_axes", (2, 3, 4), (3, 4, 5), axes=2),
    case("Embedding", whole((2, 5), -1, 8), input_dim=6, output_dim=3),
    case("Embedding", whole((7,), 0, 3, "int32"), input_dim=3, output_dim=2),
]


CASES = [*WINDOWS, *RESIZING, *NORMALIZATION, *ACTIVATIONS, *HEADS, *SEQUENCES, *PRODUCTS]
