"""`einsum` against NumPy's, on random subscripts."""

import numpy as np
import pytest

import samegrad as sg


def random_call(rng):
    lengths = dict(zip("abCd", rng.integers(1, 4, 4), strict=True))
    terms, operands = [], []
    for _ in range(rng.integers(1, 5)):
        labels = list(rng.choice(list(lengths), rng.integers(4)))
        own = {label: 1 if rng.random() < 0.15 else length for label, length in lengths.items()}
        shape = [own[label] for label in labels]
        if rng.random() < 0.3:
            at = rng.integers(len(labels) + 1)
            labels[at:at], shape[at:at] = ["..."], [(), (2,), (1,), (3, 2), (3, 1)][rng.integers(5)]
        terms.append("".join(labels))
        operands.append(rng.standard_normal(shape))
    subscripts = ",".join(terms)
    output = ["...", *[label for label in lengths if label in subscripts and rng.random() < 0.5]]
    return subscripts + ("" if rng.random() < 0.3 else f" -> {''.join(rng.permutation(output))}"), operands


@pytest.mark.parametrize("seed", range(4))
def test_values_and_gradients(seed):
    rng = np.random.default_rng(seed)
    for _ in range(100):
        subscripts, operands = random_call(rng)
        expected = np.einsum(subscripts, *operands)
        result, pull = sg.vjp(lambda *xs: sg.einsum(subscripts, *xs), *map(sg.asarray, operands))
        np.testing.assert_allclose(result.numpy(), expected, atol=1e-12, err_msg=subscripts, strict=True)
        head = rng.standard_normal(expected.shape)
        for at, gradient in enumerate(pull(sg.asarray(head))):  # it is linear in each operand
            direction = rng.standard_normal(gradient.shape)
            moved = np.einsum(subscripts, *operands[:at], direction, *operands[at + 1 :])
            assert np.sum(gradient.numpy() * direction) == pytest.approx(np.sum(head * moved)), subscripts


def test_labels_in_lists():
    x = sg.arange(6).reshape(2, 3)
    assert sg.einsum(x, [0, 1], x, [2, 1], [2]).tolist() == [19, 64]
    assert sg.einsum(x, [..., 30], x[0], [30]).tolist() == [5, 14]


def test_the_result_is_never_a_view():
    x = sg.zeros((2, 2))
    sg.einsum("ij->ji", x)[...] = 1
    assert not x.any()


def test_a_chain_is_multiplied_in_a_cheap_order():
    column = sg.ones((400_000, 1))  # from left to right it would need 640 GB
    assert sg.einsum("ia,ja,jb->ib", column, column, column)[0].item() == 400_000
