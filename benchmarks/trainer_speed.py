"""Compares the `paper` recipe with a plain training loop, and with the matrix-product rate.

    python benchmarks/trainer_speed.py [--model NAME] [--sentences N] [--epochs N]

The plain loop takes random batches of 8 and runs the base model again each step. Both work on the
same WikiText-2 sentences, with the same losses, and compute prototypes each epoch. The recipe's
time also covers its held-out checks. Its share of the matrix-product rate counts the linear layers'
work on real tokens only.
"""

import argparse
import random
import time
from dataclasses import replace

import torch

import adept
from adept.benchmarks.datasets import Sources
from adept.benchmarks.wikitext import read_wikitext
from adept.encoders.adapter import Prefix
from adept.methods.adept import paper
from adept.methods.adept.losses import REPRESENTATION_WEIGHT, bias_loss, state_divergence
from adept.methods.adept.params import AdeptParams
from adept.methods.adept.reading import Reader
from adept.methods.base import Task
from adept.pipeline import hold_out
from adept.progress import silent
from adept.training import train


def timed(work, device):
    start = time.perf_counter()
    work()
    torch.zeros(1, device=device).item()  # waits for a GPU
    return time.perf_counter() - start


def matrix_rate(encoder):
    width = encoder.layout.width
    a, b = (
        torch.randn(shape, device=encoder.device) for shape in ((1024, width), (width, 4 * width))
    )
    best = min(timed(lambda: [a @ b for _ in range(20)], encoder.device) for _ in range(5))
    return 20 * 2 * 1024 * width * 4 * width / best


def new_prefix(encoder):
    return Prefix(*(torch.randn(encoder.prefix_shape(40), device=encoder.device) for _ in "kv"))


def plain_epoch(encoder, batches):
    prefix = new_prefix(encoder)
    optimiser = torch.optim.Adam(
        [prefix.keys.requires_grad_(), prefix.values.requires_grad_()], 5e-5
    )

    def run(texts, adapter):
        states = encoder.states(texts, adapter, all_layers=True)
        layers = torch.stack(states.layers, dim=2)
        words = [
            row[slice(*text.word)].mean(0).flatten()
            for row, text in zip(layers, texts, strict=True)
        ]
        return torch.stack(words), layers[states.mask]

    neutral, grouped = ([text for batch in batches for text in batch[kind]] for kind in (0, 1))
    random.shuffle(neutral)
    random.shuffle(grouped)
    with torch.no_grad():
        words = torch.cat([run(grouped[i : i + 8], prefix)[0] for i in range(0, len(grouped), 8)])
    prototypes = torch.stack(
        [half.mean(dim=0) for half in words.chunk(2)]
    )  # only their cost matters
    for i in range(0, len(neutral), 4):
        texts = neutral[i : i + 4] + grouped[i : i + 4]
        with torch.no_grad():
            base = run(texts, None)[1]
        words, tokens = run(texts, prefix)
        representation = REPRESENTATION_WEIGHT * state_divergence(base, tokens).mean()
        optimiser.zero_grad()
        (bias_loss(prototypes, words[:4], 15) + representation).backward()
        optimiser.step()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--sentences", type=int, default=200, help="for each group")
    parser.add_argument("--epochs", type=int, default=10)
    options = parser.parse_args()
    encoder = adept.Encoder(options.model)
    corpus = read_wikitext(Sources.from_environment())
    prefix, params = (
        new_prefix(encoder),
        AdeptParams(recipe="paper", max_sentences=options.sentences),
    )
    task = Task(encoder, *hold_out(["gender"]), corpus, 0, silent)
    (objective,), schedule = paper.plan(task, params, Reader(encoder, prefix))
    batches = [objective.epochs.batch(step) for step in range(objective.epochs.length)]
    sentences = sum(len(neutral) + len(grouped) for neutral, grouped in batches)

    passes, states = [0], encoder.states  # real tokens, twice for a pass that goes backward too

    def counting(texts, *arguments, **more):
        passes[0] += sum(len(text.ids) for text in texts) * (1 + torch.is_grad_enabled())
        return states(texts, *arguments, **more)

    plain = sentences / timed(lambda: plain_epoch(encoder, batches), encoder.device)
    encoder.states = counting
    schedule = replace(schedule, steps=options.epochs * len(batches))
    trained = [prefix.keys, prefix.values]
    seconds = timed(lambda: train(trained, [objective], schedule, 0, silent), encoder.device)
    linear = [m for m in encoder.network.base_model.named_modules() if "layer." in m[0]]
    weights = sum(m.weight.numel() for _, m in linear if isinstance(m, torch.nn.Linear))
    ours, rate, peak = (
        options.epochs * sentences / seconds,
        2 * weights * passes[0] / seconds,
        matrix_rate(encoder),
    )
    print(f"plain loop    {plain:7.1f} sentences/s")
    print(f"paper recipe  {ours:7.1f} sentences/s: {ours / plain:.2f} times the plain loop")
    print(f"{rate / 1e9:.0f} of {peak / 1e9:.0f} GFLOP/s: {rate / peak:.0%} of the matrix rate")


if __name__ == "__main__":
    main()
