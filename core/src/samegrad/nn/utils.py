"""PyTorch's `torch.nn.utils`, as far as samegrad has it."""

from ..optim._clipping import clip_grad_norm_, clip_grad_value_
from ._layers.weighted import skip_init

__all__ = ["clip_grad_norm_", "clip_grad_value_", "skip_init"]
