"""Attention with several heads."""

import math
from typing import Any

from ..._arrays.promotion import DTypeLike
from ..._autograd.linear import as_dtype
from ..._autograd.tensor import Tensor, checked_tensor
from ..._devices.selection import DeviceLike
from ..._functions.choosing import where
from ..._functions.operands import widened
from ..._functions.settings import count
from ...contract import Shape
from ...contract.errors import InvalidTypeError, InvalidValueError
from .. import functional as F
from .. import init
from .._arguments import fraction, refuse
from .._attention import attention_weights, score_bias
from .linear import Linear
from .weighted import Weighted


class MultiheadAttention(Weighted):
    """Project a query, a key and a value, attend with each head, and project the result.

    A call returns that and the weights. Here, unlike in `F.scaled_dot_product_attention`, a bool mask is true where
    a key may *not* be seen. With `need_weights=False` it takes less memory.

    >>> x = sg.ones((2, 5, 8))
    >>> [each.shape for each in sg.nn.MultiheadAttention(8, 2, batch_first=True)(x, x, x)]
    [(2, 5, 8), (2, 5, 5)]
    """

    _layer_settings = ("embed_dim", "num_heads", "dropout", "kdim", "vdim", "batch_first")

    in_proj_weight: Any
    in_proj_bias: Any
    q_proj_weight: Any
    k_proj_weight: Any
    v_proj_weight: Any

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: DeviceLike = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        refuse("add_bias_kv", add_bias_kv, False, "append a learnt position to the key and the value yourself")
        refuse("add_zero_attn", add_zero_attn, False, "append a position to the key and the value yourself")
        width = self.embed_dim = count(embed_dim, "embed_dim", least=1)
        self.num_heads = count(num_heads, "num_heads", least=1)
        self.head_dim, rest = divmod(width, self.num_heads)
        if rest:
            raise InvalidValueError(f"embed_dim {width} does not divide into {num_heads} heads")
        self.kdim = width if kdim is None else count(kdim, "kdim")
        self.vdim = width if vdim is None else count(vdim, "vdim")
        self.dropout, self.batch_first = fraction(dropout, "dropout"), batch_first
        joint = self.kdim == self.vdim == width
        self._create(
            device,
            dtype,
            in_proj_weight=(3 * width, width) if joint else None,
            q_proj_weight=None if joint else (width, width),
            k_proj_weight=None if joint else (width, self.kdim),
            v_proj_weight=None if joint else (width, self.vdim),
            in_proj_bias=(3 * width,) if bias else None,
        )
        self.out_proj = Linear(width, width, bias, device, dtype)
        self._initialize()

    def reset_parameters(self) -> None:
        for weight in (self.in_proj_weight, self.q_proj_weight, self.k_proj_weight, self.v_proj_weight):
            if weight is not None:
                init.xavier_uniform_(weight)
        for bias in (self.in_proj_bias, self.out_proj.bias):
            if bias is not None:
                init.zeros_(bias)

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        self._check(query, key, value)
        heads = [self._split(x) for x in self._projected(query, key, value)]
        shape = (*heads[0].shape[:3], heads[1].shape[2])
        bias = self._bias(attn_mask, key_padding_mask, shape, batched=query.ndim == 3)
        dropout, weights = self.dropout if self.training else 0, None
        if need_weights:
            q, k, v = map(widened, heads)
            weights = attention_weights(q * self.head_dim**-0.5, k, score_bias(bias, is_causal, shape, q))
            weights = F.dropout(weights, dropout)
            mixed = as_dtype(weights @ v, heads[0].dtype)
            weights = as_dtype(weights.mean(1) if average_attn_weights else weights, mixed.dtype)
        else:
            mixed = F.scaled_dot_product_attention(heads[0], heads[1], heads[2], bias, dropout, is_causal)
        mixed = mixed.transpose((0, 2, 1, 3) if self.batch_first else (2, 0, 1, 3))
        result = self.out_proj(mixed.reshape(query.shape))
        return result, weights if weights is None or query.ndim == 3 else weights[0]

    def _check(self, *inputs: Tensor) -> None:
        query, key, value = [checked_tensor(x, "an input of attention").shape for x in inputs]
        batch = 0 if self.batch_first else 1
        widths = self.embed_dim, self.kdim, self.vdim
        if (
            {x.ndim for x in inputs} not in ({2}, {3})
            or (query[-1], key[-1], value[-1]) != widths
            or key[:-1] != value[:-1]
            or (len(query) == 3 and query[batch] != key[batch])
        ):
            form = "(batch, length, width)" if self.batch_first else "(length, batch, width)"
            raise InvalidValueError(
                f"the query, the key and the value must be {form} or (length, width), with the widths {widths} "
                f"and the last two as long as each other, not {query}, {key} and {value}"
            )

    def _projected(self, *inputs: Tensor) -> list[Tensor]:
        parts = [slice(at * self.embed_dim, (at + 1) * self.embed_dim) for at in range(3)]
        joint, bias = self.in_proj_weight, self.in_proj_bias
        if joint is not None and inputs[0] is inputs[1] is inputs[2]:
            projected = F.linear(inputs[0], joint, bias)
            return [projected[..., part] for part in parts]
        separate = self.q_proj_weight, self.k_proj_weight, self.v_proj_weight
        return [
            F.linear(x, weight if joint is None else joint[part], None if bias is None else bias[part])
            for x, weight, part in zip(inputs, separate, parts, strict=True)
        ]

    def _split(self, x: Tensor) -> Tensor:
        """As `(batch, heads, length, head_dim)`."""
        batch_first = self.batch_first or x.ndim == 2
        x = x[None] if x.ndim == 2 else x
        x = x.reshape((*x.shape[:2], self.num_heads, self.head_dim))
        return x.transpose((0, 2, 1, 3) if batch_first else (1, 2, 0, 3))

    def _bias(self, attn_mask: Tensor | None, padding: Tensor | None, shape: Shape, batched: bool) -> Tensor | None:
        batch, heads, queries, keys = shape
        bias = None
        if attn_mask is not None:
            bias = _additive(attn_mask, "attn_mask", [(queries, keys), (batch * heads, queries, keys)])
            bias = bias.reshape(shape) if bias.ndim == 3 else bias
        if padding is not None:
            padding = _additive(padding, "key_padding_mask", [(batch, keys) if batched else (keys,)])
            padding = padding.reshape((batch, 1, 1, keys))
            bias = padding if bias is None else bias + padding
        return bias


def _additive(mask: Tensor, name: str, shapes: list[Shape]) -> Tensor:
    if checked_tensor(mask, name).dtype.kind not in "bf":
        raise InvalidTypeError(f"{name} must be bool or float, not {mask.dtype}")
    if mask.shape not in shapes:
        raise InvalidValueError(f"{name} must have the shape {' or '.join(map(str, shapes))}, not {mask.shape}")
    return where(mask, -math.inf, 0.0) if mask.dtype.kind == "b" else mask
