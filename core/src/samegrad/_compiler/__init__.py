"""Trace kernel calls into programs, simplify them and run them. It knows nothing of gradients."""
