"""PyTorch's `torch.nn.utils`, as far as samegrad has it."""

from ._layers.weighted import skip_init

__all__ = ["skip_init"]
