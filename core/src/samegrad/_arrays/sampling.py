"""Turn the random stream into distributions, by steps that every device does to the same bits. Results are 1-d."""

import math

from .._devices.device import Device
from ..contract import DType, Layout, dtypes
from . import operations, ordering, portable_math, threefry
from .array import Array, Spec, spec_of
from .dispatch import call, view
from .operations import elementwise as apply
from .operations import subscript

# The product of two such digits, with a digit and a carry added, still fits int32.
_DIGIT_BITS = 15
_DIGIT = (1 << _DIGIT_BITS) - 1

# A class this far below the likeliest is never drawn, so no weight is subnormal, which some devices flush.
_LEAST_LOGIT = -60


def unit_floats(like: Spec) -> Array:
    """Values from 0 up to 1 with as many random bits as `like` holds, in float32 or float64."""
    if like.dtype == dtypes.float64:
        return threefry.generate(like, lambda *both: [_double(*both)], 1)
    bits = 11 if like.dtype == dtypes.float16 else 24
    return threefry.generate(like.retyped(dtypes.float32), lambda *both: [_single(word, bits) for word in both], 2)


def normals(like: Spec) -> Array:
    """Standard normal values, in float32 or float64."""
    if like.dtype == dtypes.float64:
        return threefry.generate(like, lambda *four: _box_muller(_double(*four[:2]), _double(*four[2:])), 2, blocks=2)
    return threefry.generate(like.retyped(dtypes.float32), lambda *both: _box_muller(*map(_single, both)), 2)


def trials(p: Array | float, count: int, device: Device) -> Array:
    """Booleans that are true with the probability `p`, rounded down to a multiple of `2 ** -31`."""

    def succeeds(word: Array, threshold: Array | int) -> Array:
        # Among negative numbers, since int32 holds -2 ** 31, which stands for certainty, and not 2 ** 31.
        return apply("less_equal", threshold, apply("bitwise_or", word, -(2**31)))

    if isinstance(p, Array):
        return succeeds(threefry.words(count, device), operations.cast(apply("multiply", p, -(2.0**31)), dtypes.int32))
    like, threshold = spec_of(device, dtypes.bool_, (count,)), int(p * -(2**31))
    return threefry.generate(like, lambda *both: [succeeds(word, threshold) for word in both], 2)


def integers_below(span: int, count: int, dtype: DType, device: Device) -> Array:
    """`floor(u * span)`, wrapped to `dtype`, by long multiplication in int32.

    The fraction `u` has over 32 bits more than `span`, so no value is likelier than another by `2 ** -32` of itself.
    """
    factor = [span >> shift & _DIGIT for shift in range(0, span.bit_length(), _DIGIT_BITS)]
    needed = span.bit_length() + 33
    word_count = -(-needed // (2 * _DIGIT_BITS))
    words = threefry.words(word_count * count, device)
    product = [operations.literal(0, words.spec.reshaped((count,)))] * len(factor)  # the digits before the point
    for at in range(word_count):
        word = subscript(words, slice(at * count, (at + 1) * count))
        for half in (word, apply("shift_right", word, 16)):
            digit, totals = apply("bitwise_and", half, _DIGIT), list[Array]()
            for earlier, part in zip(product, factor, strict=True):
                total = apply("add", apply("multiply", digit, part), earlier)
                totals.append(apply("add", total, apply("shift_right", totals[-1], _DIGIT_BITS)) if totals else total)
            product = [apply("bitwise_and", total, _DIGIT) for total in totals[1:]]
            product.append(apply("shift_right", totals[-1], _DIGIT_BITS))
    values = operations.cast(product.pop(), dtype)
    for digit in reversed(product):
        values = apply("bitwise_or", apply("shift_left", values, _DIGIT_BITS), operations.as_dtype(digit, dtype))
    return values


def order(count: int, device: Device) -> Array:
    """The positions that sort random keys. Ties keep their order, so two sorts by 32 bits make those of 64 rare."""
    first, second = (ordering.argsort(threefry.words(count, device), 0) for _ in range(2))
    return operations.gather(first, (second,))


def classes(logits: Array, rows: Array) -> Array:
    """A class for each of `rows`, drawn from that row of the 2-d float32 `logits`, whose largest value is 0.

    It descends a tree of sums with a new random number at each fork, so that rare classes keep their share.
    """
    (row_count, width), count = logits.spec.shape, rows.spec.size
    depth = (width - 1).bit_length()
    weights = operations.full(0, logits.spec.reshaped((row_count, 1 << depth)))
    likely = portable_math.exp(apply("maximum", logits, _LEAST_LOGIT))
    possible = apply("where", apply("less", _LEAST_LOGIT, logits), likely, 0)
    call("copy", (possible,), subscript(weights, slice(None), slice(width)))
    forks = []
    for level in reversed(range(depth)):
        left, right = (view(weights, Layout((row_count << level,), (2,), side)) for side in (0, 1))
        weights = apply("add", left, right)
        forks.append((left, weights))
    units, node = unit_floats(logits.spec.reshaped((depth * count,))), rows
    for level, (left, both) in enumerate(reversed(forks)):
        point = apply(
            "multiply", subscript(units, slice(level * count, (level + 1) * count)), operations.gather(both, (node,))
        )
        goes_right = apply("less_equal", operations.gather(left, (node,)), point)
        node = apply("add", apply("add", node, node), operations.cast(goes_right, node.spec.dtype))
    return apply("bitwise_and", node, (1 << depth) - 1)


def _single(word: Array, bits: int = 24) -> Array:
    return apply("multiply", operations.cast(threefry.top_bits(word, bits), dtypes.float32), 2.0**-bits)


def _double(first: Array, second: Array) -> Array:
    high, low = (operations.cast(threefry.top_bits(*each), dtypes.float64) for each in ((first, 26), (second, 27)))
    return apply("multiply", apply("add", apply("multiply", high, 2.0**27), low), 2.0**-53)


def _box_muller(first: Array, second: Array) -> list[Array]:
    """Two normal values from two uniform ones, which give a radius and an angle."""
    radius = portable_math.sqrt(apply("multiply", portable_math.log(apply("subtract", 1, first)), -2))
    waves = portable_math.cos_and_sin(apply("multiply", apply("subtract", second, 0.5), 2 * math.pi))
    return [apply("multiply", radius, wave) for wave in waves]
