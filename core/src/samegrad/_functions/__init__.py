"""The array functions: they check and promote their arguments, then apply primitives."""
