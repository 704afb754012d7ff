"""Reshape without moving an element, for core's views and for the calls that share a loop."""

import functools

from ..contract import Layout, Shape


@functools.lru_cache(maxsize=1024)
def reshape(layout: Layout, shape: Shape) -> Layout | None:
    """The same elements in the same order with another shape, or None if strides cannot express that."""
    if layout.is_dense:
        return Layout.dense(shape, layout.offset)
    old = [(length, stride) for length, stride in zip(*layout[:2], strict=True) if length != 1]
    strides = []
    run, step = 1, 1  # what is left of an evenly spaced run of elements, and its spacing
    for length in reversed(shape):
        while run % length:
            old_length, old_stride = old.pop()
            if run == 1:
                step = old_stride
            elif old_stride != run * step:
                return None
            run *= old_length
        strides.append(step)
        run //= length
        step *= length
    return Layout(shape, tuple(reversed(strides)), layout.offset)
