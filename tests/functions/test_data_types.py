"""Facts about dtypes, and the inspection of the namespace."""

import pytest

import samegrad as sg
from tests.operations.required_only import DEVICES


def test_limits_are_python_numbers():
    single, unsigned = sg.finfo(sg.asarray([1j])), sg.iinfo(sg.uint64)
    assert (single.dtype, single.bits, single.eps, single.smallest_normal) == (sg.float32, 32, 2**-23, 2**-126)
    assert (type(single.max), single.min, unsigned.max, unsigned.min) == (float, -single.max, 2**64 - 1, 0)


@pytest.mark.parametrize(
    ("given", "result"),
    [
        ((sg.int64, sg.float16), sg.float16),
        ((sg.uint64, sg.int8, sg.float32), sg.float32),
        ((1.5, sg.int8), sg.float32),
        ((1, sg.bool, sg.uint8), sg.uint8),
        ((sg.float64, 1j), sg.complex128),
    ],
)
def test_result_type_follows_the_operations(given, result):
    assert sg.result_type(*given) == sg.result_type(*given[::-1]) == result


def test_kinds_and_casts():
    assert [sg.isdtype(each, "numeric") for each in (sg.bool, sg.float16, sg.complex64)] == [False, True, True]
    assert [sg.can_cast(sg.uint8, to) for to in (sg.int8, sg.int16, sg.float32)] == [False, True, True]
    assert sg.broadcast_shapes() == ()


def test_the_inspection_describes_each_device():
    xp = sg.ones(1).__array_namespace__(api_version=sg.__array_api_version__)
    info, small = xp.__array_namespace_info__(), DEVICES["small"]
    assert (xp, info.default_device(), info.devices()) == (sg, sg.device(), tuple(sg.devices()))
    assert list(info.dtypes(device=small)) == ["bool", "int32", "float32"]
    assert list(info.dtypes(kind=("bool", "complex floating"))) == ["bool", "complex64", "complex128"]
    assert info.default_dtypes(device=small)["indexing"] == sg.ones(1, device=small).argmax().dtype == sg.int32
    assert sg.ones((1,) * info.capabilities()["max dimensions"]).size == 1
