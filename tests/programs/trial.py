"""Run the program of one seed on the oracle and on a device, and compare all that it leaves."""

import functools
import itertools

import numpy as np

import samegrad as sg
from samegrad._devices.device import new_device

from . import calculus, oracle
from .generator import generate

MODES = ("eager", "compiled")
TOLERANCES = {"float32": 2e-5, "float64": 1e-12}  # of the largest magnitude that the oracle has met, or of 1
LARGEST = 30  # a program with larger values is drawn again: the sine of one would magnify its rounding error
_EAGER_JIT_SHARE = 0.1  # a trace costs as much as several programs


class Trial:
    """In the mode "compiled" either the whole step is compiled, or the function that it records."""

    def __init__(self, seed, mode, device):
        self.seed, self.mode = seed, mode
        self.dtype = "float64" if seed % 3 and sg.float64 in device.info.dtypes else "float32"
        self.compiled = None if mode == "eager" else ("step", "forward")[seed % 2]
        self.steps = 2 if self.compiled or seed % 7 == 0 else 1
        for self.redrawn in itertools.count():
            self.program = generate(f"{seed}/{self.redrawn}", 1 if self.compiled else _EAGER_JIT_SHARE)
            self.code = compile(self.program.source, f"<program {seed}>", "exec")
            if self._consult():
                break
        self.features = {*self.program.features, self.dtype, *["second step"] * (self.steps - 1)}
        self.device = without_compiler(device) if "jit" in self.features and not self.compiled else device

    def __str__(self):
        how = f"with {self.compiled} compiled" if self.compiled else "eager"
        return f"# seed {self.seed} on {self.device}, {how}, in {self.dtype}, {self.steps} step(s)\n{self.program}"

    def check(self):
        """Raise unless the device agrees with the oracle. Return the largest error, as `TOLERANCES` counts it."""
        try:
            return self._compare()
        except Exception as error:
            error.add_note(str(self))
            raise

    def _compare(self):
        worst = 0.0
        with sg.default_device(self.device):
            found = self._run(sg, self._tensor, _look, _refused, sg.Tensor.numpy)
        for (what, array), (_, allowed) in zip(found, self.truth, strict=True):
            allowed = allowed if isinstance(allowed, list) else [allowed]
            error = min(_distance(array, each) for each in allowed) / self.scale
            if array.dtype != self.dtype or not error <= TOLERANCES[self.dtype]:
                expected = "\nor\n".join(map(str, allowed))
                raise AssertionError(f"{what} is off by {error:.2g}. It is\n{array!r}\nbut should be\n{expected}")
            worst = max(worst, error)
        return worst

    def _consult(self):
        oracle.LEAVES.clear()
        calculus.State.computed.clear()
        with np.errstate(all="ignore"):
            self.truth = self._run(
                oracle,
                _oracles_tensor,
                lambda *leaves: [_Possible(x.memory.grads) for x in leaves],
                lambda reason: lambda statement: None,
                lambda x: x.numpy(),
            )
        self.scale = max(1, np.abs(np.concatenate(calculus.State.computed)).max())
        return self.scale <= LARGEST

    def _run(self, xp, tensor, look, refused, numpy):
        rng, inputs = np.random.default_rng(self.seed), self.program.inputs
        scope = {"xp": xp, "look": look, "refused": refused}

        def values(name):
            return rng.random(inputs[name].shape, np.float32) * 2 - 1

        for name, (_, layout, request, grad_layout) in inputs.items():
            scope[name] = tensor(values(name), layout)
            if request != "null":
                prior = values(name) * (np.nan if request == "write" and self.seed % 5 == 0 else 1)
                scope[name].attach_grad(request, buffer=tensor(prior, grad_layout, dirt=True))
        exec(self.code, scope)
        if self.compiled:
            scope[self.compiled] = xp.jit(scope[self.compiled])
        left = []
        for step in range(1, self.steps + 1):
            if step > 1:
                scope["p"] = tensor(values("p"), inputs["p"].layout)
                scope["b"][...] = tensor(values("b"), "dense")
            seen, results = scope["step"](scope["a"], scope["p"])
            left += [(f"in step {step}, seen[{at}]", numpy(x)) for at, x in enumerate(seen)]
            left += [(f"in step {step}, result {at}", numpy(x)) for at, x in enumerate(results)]
            left += [(f"after step {step}, {name}", numpy(scope[name])) for name in inputs if name not in "ap"]
        return left

    def _tensor(self, values, layout, dirt=False):
        values = np.asarray(values, self.dtype)
        if layout == "dense" or not values.ndim:
            return sg.asarray(values)
        if layout == "transposed":
            return sg.asarray(values.T.copy()).transpose()
        wide = np.full((*values.shape[:-1], 2 * values.shape[-1]), np.nan, self.dtype)
        wide[..., ::-2] = values
        return sg.asarray(wide)[..., ::-2]


@functools.cache
def without_compiler(device):
    """The device's kernels alone. There `jit` traces as ever, but its programs are replayed, and so start at once."""
    if "compile" not in device._hooks:
        return device
    hooks = {name: hook for name, hook in device._hooks.items() if name != "compile"}
    return new_device(f"{device.backend}-replayed", device.index, device.info, hooks)


class _Possible(list):
    """The values that a gradient may have."""

    def numpy(self):
        return self


def _oracles_tensor(values, layout, dirt=False):
    """A gradient's prior values are `dirt`, which may be NaN and so must not count among those that it has met."""
    x = oracle.asarray(values)
    x.memory.whole = layout != "strided"
    if dirt:
        calculus.State.computed.pop()
    return x


def _look(*leaves):
    return [x.grad.copy() for x in leaves]


def _refused(reason):
    def attempt(statement):
        try:
            statement()
        except sg.Error as error:
            if reason not in str(error):
                raise
        else:
            raise AssertionError(f"nothing was refused with {reason!r}")

    return attempt


def _distance(found, expected):
    if found.shape != expected.shape:
        return np.inf
    distance = np.abs(found - expected).max()
    if np.isnan(distance):
        return 0 if np.isnan(found).all() and np.isnan(expected).all() else np.inf
    return distance
