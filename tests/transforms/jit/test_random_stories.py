"""Random functions that write, view and record are called on random arguments, plain and compiled.

On a device that replays kernels, values must be the same but for the order of gradients' sums.
"""

import random

import pytest

import samegrad as sg
from tests.environment import FULL

from .comparing import assert_same, leaf, outcome, seen, tensor

VIEWS = ["{}", "{}", "{}", "{}.T", "{}[::-1]", "{}[:, ::-1]", "{}.detach()", "{}.reshape(-1).reshape(3, 3)"]
VALUES = [
    *["{} * {}", "{} + {}", "sg.tanh({}) - {}", "{} @ {} / 3", "{}.copy()", "{} * 1", "{}[[2, 0, 2]]"],
    *["sg.concat([{}[:1], {}[1:]])", "sg.broadcast_to({}.sum(0), (3, 3)).copy() / 3", "{}", "sg.ones((3, 3))"],
]
WRITES = ["{}[...] = {}", "{}[...] += {}", "{}[1] = {}[0]", "{}[:, 1:] *= {}[:, :2]", "{}[[0, 0, 2]] = {}"]


def source(rng):
    names, lines = ["a", "b", "kept", "w"], []

    def operand(among=names):
        return rng.choice(VIEWS).format(rng.choice(among))

    for number in range(rng.randint(1, 7)):
        if rng.random() < 0.35:
            lines.append(rng.choice(WRITES).format(operand([name for name in names if name != "w"]), operand()))
        else:
            lines.append(f"v{number} = " + rng.choice(VALUES).format(operand(), operand()))
            names.append(f"v{number}")
    return "def f(a, b):\n    " + "\n    ".join([*lines, f"return {operand()}, {operand()}, {names[-1]} * w"])


def tell(seed, jit):
    rng = random.Random(seed)
    text = source(rng)
    w, kept = leaf(3, 3, request=rng.choice(["write", "add"])), tensor(3, 3, seed=1)
    other, wide = leaf(3, 3, seed=2), tensor(5, 3, seed=3)
    namespace = {"sg": sg, "w": w, "kept": kept}
    exec(text, namespace)
    inner = namespace["f"]

    def whole_step(a, b):
        with sg.record():
            results = inner(a, b)
        results[2].backward(head)
        return results

    head = tensor(3, 3, seed=4)
    forward, step, mode = jit(inner), jit(whole_step), rng.choice(["plain", "recorded", "step"])
    choices = [
        *[lambda: tensor(3, 3, seed=5)] * 3,
        *[lambda: other * 2] * 3,
        *[lambda: wide[:3], lambda: wide[1:4], lambda: wide[2:].T, lambda: kept, lambda: kept.T],
        *[lambda: w, lambda: other, lambda: other.T, lambda: (other * 2)[::-1]],
    ]
    pairs = [rng.choices(choices, k=2) for _ in range(2)]
    for first, second in pairs * 2:
        with sg.record() if mode == "recorded" else sg.pause():
            a = first()
            b = a.T if first is second else second()
            results = outcome(lambda: (step if mode == "step" else forward)(a, b))
        if not isinstance(results, tuple):  # a failed trace has done nothing, where the plain function did a part
            yield text, results
            return
        if mode == "recorded":
            failure = outcome(lambda: sg.backward([*results, a], [head] * 4))
            yield text, failure
            if failure:
                return
        yield text, results, a, b, w, other, kept, wide
        results[0][0] += 1
        yield text, results, a, b, w, kept, wide


@pytest.mark.parametrize("seed", range(3000 if FULL else 300))
def test_story(seed):
    compiled, plain = ([seen(value) for value in tell(seed, jit)] for jit in (sg.jit, lambda function: function))
    if compiled[-1][1] is sg.TraceError:  # its backward pass led into the tape of an earlier call
        assert len(compiled) > 1
        compiled, plain = compiled[:-1], plain[: len(compiled) - 1]
    assert_same(compiled, plain, plain[0][0])
