"""The parts of neural networks, with PyTorch's names, arguments and layouts."""

from . import functional

__all__ = ["functional"]
