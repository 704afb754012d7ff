"""What the fused operations keep for the backward pass, beyond their inputs and their result."""

import tracemalloc

import pytest

import samegrad as sg
import samegrad.nn.functional as F
from tests.autograd.leaves import leaf, noise

IMAGES = (4, 8, 64, 64)
CASES = {
    "conv2d": (lambda x, weight: F.conv2d(x, weight, padding=1), IMAGES, (8, 8, 3, 3)),
    "conv_transpose2d": (F.conv_transpose2d, IMAGES, (8, 8, 3, 3)),
    "max_pool2d": (lambda x: F.max_pool2d(x, 3, 1, 1), IMAGES),
    "avg_pool2d": (lambda x: F.avg_pool2d(x, 3, 1, 1), IMAGES),
    "batch_norm": (lambda x, weight: F.batch_norm(x, None, None, weight, training=True), IMAGES, (8,)),
    "group_norm": (lambda x, weight: F.group_norm(x, 2, weight), IMAGES, (8,)),
    "rms_norm": (lambda x, weight: F.rms_norm(x, 64, weight), IMAGES, (64,)),
    "softmax": (lambda x: F.softmax(x, 1), IMAGES),
    "gelu": (F.gelu, IMAGES),
    "attention": (lambda x: F.scaled_dot_product_attention(x, x, x), (8, 256, 64)),
    "cross_entropy": (lambda x: F.cross_entropy(x, sg.arange(128), label_smoothing=0.1), (128, 1024)),
}


@pytest.mark.parametrize("name", CASES)
def test_the_tape_keeps_no_array_as_large_as_the_input(name):
    function, *shapes = CASES[name]
    inputs = [leaf(noise(*shape)) for shape in shapes]
    function(*inputs)  # fills the caches
    tracemalloc.start()
    try:
        with sg.record():
            result = function(*inputs)
        kept, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert 0 <= kept - 4 * result.size < 0.2 * 4 * inputs[0].size
