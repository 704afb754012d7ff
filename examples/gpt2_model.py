"""GPT-2, with the settings and the state-dict keys of its checkpoints on the Hugging Face hub."""

import dataclasses
from typing import Any

from pretrained import WEIGHTS, InputError, model_file, read_config

import samegrad as sg
import samegrad.nn.functional as F
from samegrad import nn

Cache = dict[nn.Module, tuple[sg.Tensor, sg.Tensor]]
"""For each attention layer, the keys and the values of the tokens so far."""

# The settings of which only these values are built here.
_FIXED = {
    "model_type": "gpt2",
    "activation_function": "gelu_new",
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "add_cross_attention": False,
    "tie_word_embeddings": True,
}


@dataclasses.dataclass(frozen=True)
class Config:
    vocab_size: int = 50257
    n_positions: int = 1024
    n_embd: int = 768
    n_layer: int = 12
    n_head: int = 12
    n_inner: int | None = None
    embd_pdrop: float = 0.1
    attn_pdrop: float = 0.1
    resid_pdrop: float = 0.1
    layer_norm_epsilon: float = 1e-5
    eos_token_id: int = 50256


class Projection(nn.Module):
    """A linear layer whose weight is `(inputs, outputs)`, as GPT-2 stores it."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(sg.zeros((inputs, outputs)))
        self.bias = nn.Parameter(sg.zeros(outputs))

    def forward(self, x: sg.Tensor) -> sg.Tensor:
        return x @ self.weight + self.bias


class Attention(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.heads, self.dropout = config.n_head, config.attn_pdrop
        self.c_attn = Projection(config.n_embd, 3 * config.n_embd)
        self.c_proj = Projection(config.n_embd, config.n_embd)

    def forward(self, x: sg.Tensor, cache: Cache | None) -> Any:
        batch, length, _ = x.shape
        query, key, value = self.c_attn(x).reshape(batch, length, 3, self.heads, -1).transpose(2, 0, 3, 1, 4)
        if cache is not None:
            if self in cache:
                key, value = (sg.concat(pair, axis=2) for pair in zip(cache[self], (key, value), strict=True))
            cache[self] = key, value
        dropout = self.dropout if self.training else 0
        # After the first call with a cache, tokens come one by one, and each sees all before it.
        mixed = F.scaled_dot_product_attention(query, key, value, dropout_p=dropout, is_causal=length > 1)
        return self.c_proj(mixed.transpose(0, 2, 1, 3).reshape(x.shape))


class Block(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        width, inner = config.n_embd, config.n_inner or 4 * config.n_embd
        self.ln_1 = nn.LayerNorm(width, config.layer_norm_epsilon)
        self.attn = Attention(config)
        self.ln_2 = nn.LayerNorm(width, config.layer_norm_epsilon)
        self.mlp = nn.Sequential(
            {"c_fc": Projection(width, inner), "act": nn.GELU("tanh"), "c_proj": Projection(inner, width)}
        )
        self.drop = nn.Dropout(config.resid_pdrop)

    def forward(self, x: sg.Tensor, cache: Cache | None) -> Any:
        x = x + self.drop(self.attn(self.ln_1(x), cache))
        return x + self.drop(self.mlp(self.ln_2(x)))


class GPT2(nn.Module):
    """Gives the logits of the token after each of `(batch, length)`. The output layer is tied to the embedding."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.wte = nn.Embedding(config.vocab_size, config.n_embd)
        self.wpe = nn.Embedding(config.n_positions, config.n_embd)
        self.drop = nn.Dropout(config.embd_pdrop)
        self.h = nn.ModuleList(Block(config) for _ in range(config.n_layer))
        self.ln_f = nn.LayerNorm(config.n_embd, config.layer_norm_epsilon)

    def forward(self, tokens: sg.Tensor, cache: Cache | None = None) -> sg.Tensor:
        start = cache[self.h[0].attn][0].shape[2] if cache else 0
        x = self.drop(self.wte(tokens) + self.wpe.weight[start : start + tokens.shape[1]])
        for block in self.h:
            x = block(x, cache)
        return F.linear(self.ln_f(x), self.wte.weight)

    def loss(self, tokens: sg.Tensor) -> sg.Tensor:
        """The mean cross entropy of each token but the first, given those before it."""
        return F.cross_entropy(self(tokens[:, :-1]).reshape(-1, self.config.vocab_size), tokens[:, 1:].reshape(-1))


def load(model: str) -> GPT2:
    """The model of that name or folder, on the default device."""
    settings = read_config(model)
    for key, value in _FIXED.items():
        if settings.get(key, None if key == "model_type" else value) != value:
            raise InputError(f"{model} is not a plain GPT-2: its {key} is {settings.get(key)!r}, not {value!r}")
    config = Config(
        **{field.name: settings[field.name] for field in dataclasses.fields(Config) if field.name in settings}
    )
    network = nn.utils.skip_init(GPT2, config)
    # Older checkpoints also hold each layer's causal mask, and the tied weight a second time.
    unused = (".attn.bias", ".attn.masked_bias", "lm_head.weight")
    state = sg.load(model_file(model, WEIGHTS))
    network.load_state_dict(
        {key.removeprefix("transformer."): x for key, x in state.items() if not key.endswith(unused)}
    )
    return network
