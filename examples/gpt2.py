"""Sample from GPT-2, or fine-tune it on a text file with gradient accumulation, on any device."""

import argparse
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import gpt2_model
import pretrained
from gpt2_model import GPT2
from pretrained import InputError, at_least

import samegrad as sg
from samegrad import nn, optim

TOKENIZER = "tokenizer.json"


def load_tokenizer(model: str) -> Any:
    from tokenizers import Tokenizer

    path = pretrained.model_file(model, TOKENIZER)
    try:
        return Tokenizer.from_file(str(path))
    except Exception as error:  # it raises nothing more specific
        raise InputError(f"{path} is not a tokenizer: {error}") from None


def generate(network: GPT2, prompt: Sequence[int], temperature: float, top_k: int) -> Iterator[int]:
    """The tokens that follow, up to the end of the text. At the temperature 0 each is the likeliest."""
    network.eval()
    cache: gpt2_model.Cache = {}
    new = list(prompt)
    while True:
        logits = network(sg.asarray([new]), cache)[0, -1]
        if temperature and 0 < top_k < logits.size:
            logits = sg.where(logits >= sg.sort(logits)[-top_k], logits, -math.inf)
        new = [int(sg.random.categorical(logits / temperature) if temperature else logits.argmax())]
        if new == [network.config.eos_token_id]:
            return
        yield new[0]


def encoded_prompt(network: GPT2, tokenizer: Any, options: argparse.Namespace) -> list[int]:
    prompt: list[int] = tokenizer.encode(options.prompt).ids or [network.config.eos_token_id]
    if len(prompt) + options.tokens > (most := network.config.n_positions):
        raise InputError(f"the prompt's {len(prompt)} tokens and {options.tokens} more exceed the model's {most}")
    return prompt


def print_sample(network: GPT2, tokenizer: Any, options: argparse.Namespace) -> None:
    prompt = encoded_prompt(network, tokenizer, options)
    stream = generate(network, prompt, options.temperature, options.top_k)
    with pretrained.progress_bar("token") as progress:
        counter = progress.track(range(options.tokens), description="sampling")
        tokens = [token for _, token in zip(counter, stream, strict=False)]
    print(options.prompt + tokenizer.decode(tokens))


def train(network: GPT2, tokens: sg.Tensor, options: argparse.Namespace) -> Iterator[float]:
    """Take the steps on random stretches of the tokens, and yield the loss of each."""
    network.train()
    optimizer = optim.AdamW(network.parameters(), lr=options.lr)
    schedule = optim.lr_scheduler.CosineAnnealingLR(optimizer, options.steps)

    @sg.jit
    def accumulate() -> sg.Tensor:
        starts = sg.random.integers((options.batch, 1), high=len(tokens) - options.length)
        with sg.record():
            loss = network.loss(tokens[starts + sg.arange(options.length + 1)]) / int(options.accumulate)
        loss.backward()  # a parameter asks for "add", so the gradients of the parts add up
        return loss.detach()

    @sg.jit
    def update() -> None:
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()

    for _ in range(options.steps):
        loss = sum(pretrained.checked_loss(accumulate()) for _ in range(options.accumulate))
        update()
        schedule.step()
        yield loss


def sample(options: argparse.Namespace) -> None:
    network = gpt2_model.load(options.model).set_grad_req("null")
    print_sample(network, load_tokenizer(options.model), options)


def finetune(options: argparse.Namespace) -> None:
    try:
        text = options.text.read_text("utf-8")
    except UnicodeDecodeError as error:
        raise InputError(f"{options.text} is not text in UTF-8: {error}") from None
    network, tokenizer = gpt2_model.load(options.model), load_tokenizer(options.model)
    tokens = tokenizer.encode(text).ids
    if options.length > network.config.n_positions:
        raise InputError(f"--length can be at most the model's {network.config.n_positions} tokens")
    if len(tokens) <= options.length:
        raise InputError(f"{options.text} has {len(tokens)} tokens; give more than --length, which is {options.length}")
    encoded_prompt(network, tokenizer, options)  # to fail before the training, not after it
    losses = pretrained.follow(train(network, sg.asarray(tokens), options), options.steps)
    print(f"The loss went from {losses[0]:.3f} to {losses[-1]:.3f} on {len(tokens):,} tokens of text")
    if options.save:
        config, state = pretrained.read_config(options.model), network.state_dict(prefix="transformer.")
        pretrained.save_model(options.save, config, state, [pretrained.model_file(options.model, TOKENIZER)])
    print_sample(network, tokenizer, options)


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="gpt2", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="{sample,finetune}")
    sampler = commands.add_parser("sample", help="continue a prompt")
    tuner = commands.add_parser("finetune", help="train on a text file, and then continue a prompt")
    add = tuner.add_argument
    add("text", type=Path, help="a file of text in UTF-8")
    add("--steps", type=at_least(1), default=30, metavar="N", help="steps of the optimizer (default: %(default)s)")
    add("--accumulate", type=at_least(1), default=4, metavar="N", help="batches in each step (default: %(default)s)")
    add("--batch", type=at_least(1), default=2, metavar="N", help="stretches of text in a batch (default: %(default)s)")
    add("--length", type=at_least(1), default=64, metavar="N", help="tokens in a stretch (default: %(default)s)")
    add("--lr", type=at_least(0, float), default=1e-4, help="the first learning rate (default: %(default)s)")
    add("--save", type=Path, metavar="FOLDER", help="where to write the fine-tuned model")
    for each, command in ((sampler, sample), (tuner, finetune)):
        each.set_defaults(command=command)
        add = each.add_argument
        add("--prompt", default="", help="the text to continue")
        add("--tokens", type=at_least(0), default=40, metavar="N", help="how many to sample (default: %(default)s)")
        add("--temperature", type=at_least(0, float), default=0.8, help="0 takes the likeliest (default: %(default)s)")
        add("--top-k", type=at_least(0), default=40, metavar="N", help="choose among so many, or 0: all (default: 40)")
        pretrained.add_shared_options(each, "distilbert/distilgpt2")
    return parser.parse_args(arguments)


def main(arguments: Sequence[str] | None = None) -> None:
    pretrained.run("gpt2", parse(arguments))


if __name__ == "__main__":
    main()
