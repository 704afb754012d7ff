"""Run one layer here and in PyTorch, with the same state and inputs, and compare all that comes of it."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch

import samegrad as sg
from tests.operations.required_only import DEVICES


@dataclass(frozen=True)
class Layer:
    """`nn.NAME(*arguments, **options)`, or with a name in lower case, `nn.functional.NAME(*inputs, ..., **options)`."""

    name: str
    arguments: tuple
    options: dict
    inputs: tuple = ()
    keywords: dict = field(default_factory=dict)

    def on(self, *inputs, **keywords):
        """An input is a shape for random floats, a NumPy array, or a list of these for a tuple."""
        return Layer(self.name, self.arguments, self.options, inputs, keywords)

    def __str__(self):
        def brief(x):
            return f"{x.dtype}{list(x.shape)}" if isinstance(x, np.ndarray) else str(x)

        parts = [*map(brief, self.arguments), *[f"{key}={brief(x)}" for key, x in self.options.items()]]
        given = [*map(brief, self.inputs), *[f"{key}={brief(x)}" for key, x in self.keywords.items()]]
        return f"{self.name}({', '.join(parts)}) on {', '.join(given)}"


def layer(name, *arguments, **options):
    return Layer(name, arguments, options)


def normal(*shape):
    return np.random.default_rng([7, *shape]).standard_normal(shape)


@dataclass
class Side:
    """One library's copy of the layer, with its inputs. `leaves` are all the tensors that get a gradient."""

    module: object
    call: Callable
    leaves: list


def _side(case, nn, convert):
    rng, leaves = np.random.default_rng(0), []

    def prepared(x, is_input):
        if isinstance(x, list) and is_input:
            return tuple(prepared(each, True) for each in x)
        if isinstance(x, tuple) and is_input:
            x = np.asarray(rng.standard_normal(x) * 2)
        if not isinstance(x, np.ndarray):
            return x
        tensor = convert(x, is_input and x.dtype.kind == "f")
        leaves.extend([tensor] if is_input and x.dtype.kind == "f" else [])
        return tensor

    inputs = [prepared(x, True) for x in case.inputs]
    options, keywords = ({key: prepared(x, False) for key, x in each.items()} for each in (case.options, case.keywords))
    if case.name.islower():
        module, function = nn.Module(), getattr(nn.functional, case.name)
        arguments, keywords = case.arguments, options
    else:
        module = function = getattr(nn, case.name)(*case.arguments, **options)
        arguments = ()

    def call():
        given = [x * 1 for x in inputs] if options.get("inplace") else inputs
        return _flat(function(*given, *arguments, **keywords))

    return Side(module, call, [*leaves, *module.parameters()])


def _flat(result):
    return [x for each in result for x in _flat(each)] if isinstance(result, tuple) else [result] * (result is not None)


def _theirs(x, wants_gradient):
    return torch.tensor(x, requires_grad=wants_gradient)


def compare(case, device="cpu", dtype=np.float64, compiled=False):
    """Two passes in training mode and one in evaluation mode, with random parameters and head gradients."""
    with sg.default_device(DEVICES.get(device, device)) as place, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="torch")
        dtype = dtype if np.dtype(dtype) in place.info.dtypes else np.float32

        def convert(x, wants_gradient):
            tensor = sg.asarray(x, {"f": dtype, "i": sg.int32}.get(x.dtype.kind))
            tensor.attach_grad("add" if wants_gradient else "null")
            return tensor

        theirs, ours = _side(case, torch.nn, _theirs), _side(case, sg.nn, convert)
        theirs.module.double()
        ours.module.to(dtype)
        assert list(ours.module.state_dict()) == list(theirs.module.state_dict())
        with torch.no_grad():
            for number, x in enumerate(theirs.module.parameters()):
                x.copy_(torch.tensor(np.random.default_rng(number).uniform(-1, 1, x.shape)))
        ours.module.load_state_dict({key: x.numpy() for key, x in theirs.module.state_dict().items()})
        _compare_passes(
            ours, theirs, compiled, {"float64": 1e-10, "float32": 2e-5, "float16": 1e-2}[np.dtype(dtype).name]
        )


def _compare_passes(ours, theirs, compiled, tolerance):
    def step(heads):
        with sg.record():
            results = ours.call()
        sg.backward([y for y in results if y.dtype.kind == "f"], heads)
        return results

    step = sg.jit(step) if compiled else step
    for training in (True, True, False) if list(theirs.module.buffers()) else (True,):
        ours.module.train(training)
        theirs.module.train(training)
        expected = theirs.call()
        floats = [y for y in expected if y.is_floating_point()]
        heads = [normal(*y.shape) for y in floats]
        torch.autograd.backward(floats, list(map(torch.tensor, heads)))
        results = step([sg.asarray(head, ours.leaves[0].dtype) for head in heads])
        for what, mine, reference in (
            ("result", results, expected),
            ("gradient", [x.grad for x in ours.leaves], [x.grad for x in theirs.leaves]),
            ("state", ours.module.state_dict().values(), theirs.module.state_dict().values()),
        ):
            for number, (x, y) in enumerate(zip(mine, reference, strict=True)):
                y = y.detach().numpy()
                assert x.shape == y.shape, (what, number)
                assert x.dtype == ours.leaves[0].dtype if y.dtype.kind == "f" else x.dtype.kind == y.dtype.kind
                floor = tolerance * np.abs(y[np.isfinite(y)]).max(initial=1)
                np.testing.assert_allclose(x.numpy(), y, tolerance, floor, err_msg=f"{what} {number}")
