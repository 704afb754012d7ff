"""The fully connected layer, and the embedding, which is one for one-hot inputs."""

from __future__ import annotations

from ..._arrays.promotion import DTypeLike
from ..._autograd.tensor import Tensor, checked_tensor
from ..._devices.selection import DeviceLike
from ..._functions.settings import count
from ...contract.errors import InvalidValueError
from .. import functional as F
from .. import init
from .._embedding import checked_padding, refuse_options
from .parameter import Parameter
from .weighted import Weighted


class Linear(Weighted):
    """`F.linear` with a weight `(out_features, in_features)`.

    >>> sg.nn.Linear(4, 2)(sg.ones((8, 4))).shape
    (8, 2)
    """

    _layer_settings = ("in_features", "out_features")

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: DeviceLike = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.in_features, self.out_features = count(in_features, "in_features"), count(out_features, "out_features")
        self._create(device, dtype, weight=(out_features, in_features), bias=(out_features,) if bias else None)
        self._initialize()

    def forward(self, input: Tensor) -> Tensor:
        return F.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, bias={self.bias is not None}"


class Embedding(Weighted):
    """`F.embedding` with a weight `(num_embeddings, embedding_dim)`. The row `padding_idx` starts as zeros.

    >>> sg.nn.Embedding(10, 4)(sg.asarray([[1, 9]])).shape
    (1, 2, 4)
    """

    _layer_settings = ("num_embeddings", "embedding_dim", "padding_idx")

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        device: DeviceLike = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        refuse_options(max_norm, norm_type, scale_grad_by_freq, sparse)
        shape = count(num_embeddings, "num_embeddings"), count(embedding_dim, "embedding_dim")
        self.num_embeddings, self.embedding_dim = shape
        self.padding_idx = checked_padding(padding_idx, self.num_embeddings)
        if _weight is None:
            self._create(device, dtype, weight=shape)
            self._initialize()
            self.weight.requires_grad = not _freeze
        elif checked_tensor(_weight, "the weight").shape != shape:
            raise InvalidValueError(f"the weight has shape {_weight.shape}, not {shape}")
        else:
            self.weight = Parameter(_weight, requires_grad=not _freeze)
            self.to(device, dtype)

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
    ) -> Embedding:
        """An embedding over that matrix, whose memory it shares."""
        if checked_tensor(embeddings, "embeddings").ndim != 2:
            raise InvalidValueError(f"embeddings must be a matrix, not of shape {embeddings.shape}")
        options = padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse
        return cls(len(embeddings), embeddings.shape[1], *options, _weight=embeddings, _freeze=freeze)

    def reset_parameters(self) -> None:
        init.normal_(self.weight)
        if self.padding_idx is not None:
            init.zeros_(self.weight[self.padding_idx])

    def forward(self, input: Tensor) -> Tensor:
        return F.embedding(input, self.weight, self.padding_idx)
