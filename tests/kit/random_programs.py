"""Seeded programs full of views, aliases and writes in place. Every step is exact, so results must be equal."""

import math

import numpy as np

from samegrad.contract import Layout, View, dtypes

from .programs import COMPARISONS, Builder, literal, random_layout, temporary

_UNARY = {"b": ["copy"], "i": ["negative", "abs"], "f": ["negative", "abs", "floor", "sqrt"]}
_BITWISE = ["bitwise_and", "bitwise_or", "bitwise_xor"]
_ARITHMETIC = ["add", "subtract", "multiply", "maximum", "minimum"]
_BINARY = {"b": [*_BITWISE, "maximum"], "i": [*_ARITHMETIC, *_BITWISE, "floor_divide"], "f": _ARITHMETIC}


def random_program(seed, calls, longest=6):
    generator = _Generator(np.random.default_rng(seed), longest)
    steps = [generator.elementwise] * 8 + [generator.cast, generator.reduce, generator.matmul, generator.index]
    while len(generator.calls) < calls:
        generator.pick(steps)()
    for view in generator.made[::-4]:
        generator.keep(view)
    return generator


class _Generator(Builder):
    def __init__(self, rng, longest):
        super().__init__()
        self.rng = rng
        a, b, c = map(int, rng.integers(2, longest + 1, 3))
        self.shapes = [(a, b), (a, b), (b, a), (a * b,), (a, 1, b), (c % 4 + 2, a, b), (a, 1), (b,), ()]
        self.shape = self.shapes[0]
        self.dtypes = [dtypes.float32, self.pick(dtypes.BASIC_DTYPES)]
        self.made = []

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def chance(self, probability):
        return self.rng.random() < probability

    def fresh(self, shape, dtype):
        view = self.scattered(self.rng.integers(-4, 5, shape).astype(dtype), self.rng)
        self.made.append(view)
        return view

    def existing(self, shape, dtype, avoid=()):
        """A recent value as it is, or else any window of its buffer, or None."""
        recent = [x for x in self.made[-12:] if x.buffer.dtype == dtype and x.buffer not in avoid]
        if (same := [x for x in recent if x.layout.shape == shape]) and self.chance(0.7):
            return self.pick(same[-3:])
        layout = Layout.dense(shape) if self.chance(0.6) else random_layout(self.rng, shape)
        if not (roomy := [x.buffer for x in recent if x.buffer.size >= layout.extent[1]]):
            return None
        buffer = self.pick(roomy)
        return View(buffer, layout.shifted(int(self.rng.integers(buffer.size - layout.extent[1] + 1))))

    def source(self, shape, dtype):
        once = tuple(1 if self.chance(0.1) else length for length in shape)
        buffer, layout = self.existing(once, dtype) or self.fresh(once, dtype)
        strides = tuple(0 if length == 1 else stride for length, stride in zip(once, layout.strides, strict=True))
        return View(buffer, layout if once == shape else Layout(shape, strides, layout.offset))

    def target(self, shape, dtype, inputs):
        out = self.chance(0.3) and self.existing(shape, dtype, [x.buffer for x in inputs])
        if not out:
            out = temporary(shape, dtype)
            if self.chance(0.15):
                out = out._replace(layout=random_layout(self.rng, shape, (1, -1)))
        return out

    def emit(self, kernel, inputs, shape, dtype, parameters=(), out=None):
        out = self.call(kernel, *inputs, out=out or self.target(shape, dtype, inputs), parameters=parameters)
        self.made.append(out)
        return out

    def elementwise(self):
        if self.chance(0.2):
            self.shape = self.pick(self.shapes)
        shape, dtype = self.shape, self.pick(self.dtypes)
        kind = dtype.kind.replace("u", "i")
        kernel = self.pick([*_UNARY[kind], *_BINARY[kind] * 2, "where", self.pick(COMPARISONS)])
        x = self.source(shape, dtype)
        inputs = [x]
        if kernel not in _UNARY[kind]:
            inputs.append(literal(self.pick([1, 2, 3]), x) if self.chance(0.2) else self.source(shape, dtype))
        if kernel == "where":
            inputs.insert(0, self.source(shape, dtypes.bool_))
        dtype = dtypes.bool_ if kernel in COMPARISONS else dtype
        alone = all(y == x or y.buffer is not x.buffer for y in inputs)
        in_place = alone and x.buffer.dtype == dtype and not x.layout.repeats and self.chance(0.15)
        self.emit(kernel, inputs, shape, dtype, out=x if in_place else None)

    def cast(self):
        self.emit("copy", [self.source(self.shape, self.pick(self.dtypes))], self.shape, self.pick(self.dtypes))

    def summable(self, shape, dtype):
        """Values whose sums are exact in any order."""
        x = self.source(shape, dtype)
        if dtype.kind != "f":
            return x
        return self.call("copy", self.call("less", literal(0, x), x), out=temporary(shape, dtype))

    def reduce(self):
        shape, dtype = self.shape or (1,), self.pick(self.dtypes)
        axes = tuple(axis for axis in range(len(shape)) if self.chance(0.5)) or (len(shape) - 1,)
        kernel = "max" if dtype.kind == "b" or self.chance(0.4) else "sum"
        x = self.source(shape, dtype) if kernel == "max" else self.summable(shape, dtype)
        self.emit(kernel, [x], tuple(1 if axis in axes else n for axis, n in enumerate(shape)), dtype, (axes,))

    def matmul(self):
        dtype = self.pick([dtype for dtype in self.dtypes if dtype not in (dtypes.bool_, dtypes.float16)])
        *batch, rows, depth = self.pick([shape for shape in self.shapes if len(shape) > 1])
        columns = self.pick([1, rows, depth])
        inputs = [self.summable((*batch, rows, depth), dtype), self.summable((*batch, depth, columns), dtype)]
        self.emit("matmul", inputs, (*batch, rows, columns), dtype)

    def index(self):
        shape, dtype = self.shape or (1,), self.pick(self.dtypes)
        leading = int(self.rng.integers(1, len(shape) + 1))
        count, indices = math.prod(shape[:leading]), []
        for size in shape[:leading]:
            given = self.scattered(self.rng.integers(-size, size, count), self.rng)
            indices.append(self.call("check_index", given, parameters=(size, True)))
        listed = (count, *shape[leading:])
        kernel = self.pick(["gather", "scatter", "scatter_add" if dtype.kind == "f" else "gather"])
        if kernel == "gather":
            self.emit(kernel, [self.source(shape, dtype), *indices], listed, dtype)
        else:
            values = self.summable(listed, dtype)
            out = self.existing(shape, dtype, [values.buffer]) or self.fresh(shape, dtype)
            self.emit(kernel, [values, *indices], shape, dtype, out=out)
