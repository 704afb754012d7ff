"""The tensor, the tape, primitives, the backward pass and the commit."""
