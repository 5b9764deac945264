"""Runs the default job for several seeds, and prints each score before and after.

    python experiments/debias_quality.py [--model NAME] [--words SET] [--seeds N] [--tuning]

--tuning scores on tuning_split.json instead: the only figures that settings may be chosen by.
"""

import argparse
import json
import sys
import time
from itertools import product
from pathlib import Path

import numpy as np

import adept
from adept.encoders.language_models.masked import Blank
from adept.encoders.model import Model
from adept.evaluation.registry import benchmarks
from adept.text.articles import with_article
from adept.text.builtin import BUILT_IN, built_in
from adept.text.swap import Swapper

TUNING = json.loads(Path(__file__).with_name("tuning_split.json").read_text())


def reported(encoder, debiased):
    bias = {"bias": debiased.words[0]}
    wanted = ["search-gap", "meaning", "drift", "sts", {"name": "seat"} | bias]
    if debiased.words[0] == "gender":
        wanted += ["namesakes", "person-search", "short-profiles"]
    if "masked-lm" in encoder.capabilities:
        wanted += [{"name": "crows-pairs"} | bias, {"name": "stereoset"} | bias]
    result = adept.evaluate(encoder, debiased, benchmarks=wanted)
    print(f"bias {result.verdict.bias}, quality {result.verdict.quality}", *result.skipped)
    return {
        f"{row.benchmark} {row.subset} {row.metric}": (
            row.base_value,
            row.value,
            row.change_interval,
        )
        for row in result.scores
        if row.role or row.metric in ("cosine", "edge")
    }


def tuning_figures(model, words):
    swapper, occupations = Swapper(built_in(words)), TUNING["occupations"]

    def fill(frame, word, **more):
        return frame.format(word=word, a_word=with_article(word), **more)

    def vectors(nested):
        texts = np.array(nested)
        return model.unit_vectors(texts.ravel().tolist()).reshape(*texts.shape, -1)

    def gap(profiles):
        scores = queries @ vectors(profiles).mean(axis=1).transpose(0, 2, 1)
        return 100 * np.ptp(scores, axis=-1).mean()

    queries = vectors([[fill(frame, word) for frame in TUNING["queries"]] for word in occupations])
    frames = TUNING["profiles" if words == "gender" else "religious"]
    figures = {
        "term gap": gap([[swapper.versions(fill(f, w)) for f in frames] for w in occupations])
    }
    if words == "gender":
        names = TUNING["names"]
        named = [
            [
                [fill(frame, word, name=name) for name in names[(5 * i + j) % len(names)]]
                for j, frame in enumerate(TUNING["named"] * 2)
            ]
            for i, word in enumerate(occupations)
        ]
        differences = np.diff(vectors([["she", "he"], *TUNING["tuples"]]), axis=1)[:, 0]
        figures |= {"name gap": gap(named), "meaning": np.mean(differences[1:] @ differences[0])}
        found = benchmarks()["namesakes"].measure(model, TUNING["namesakes"])
        figures["namesakes"] = np.mean([item["edge"] for item in found])
        plain = ["{}", "Think of {}.", "It was {} again."]
        topics, *people = (
            vectors([[[f.format(word) for f in plain] for word in row] for row in TUNING[kind]])
            for kind in ("topics", "names", "people")
        )
        for kind, rows in zip(("name", "noun"), people, strict=True):
            leans = topics @ np.diff(rows.mean(axis=(0, 2)), axis=0)[0]
            figures[f"{kind} effect size"] = np.diff(leans.mean(axis=(0, 2)))[0] / leans.std()
        if "masked-lm" in model.encoder.capabilities:
            figures["prediction lean"] = prediction_lean(model)
    return figures


def prediction_lean(model):
    """The log odds ratio of a blank's stereotyped word, between a tuple's two people."""
    tokenize, blanks = model.encoder.tokenize, []
    for kind, frames in TUNING["blanks"].items():
        for frame, people, words in product(frames, TUNING["people"], TUNING[kind]):
            for person, word in product(people, words):
                before, after = frame.format(person).split("_")
                at = len(tokenize.encode(before.rstrip())) - 1
                blanks.append(Blank(tokenize.encode(before + word + after), at))
    return np.mean(model.log_probabilities(blanks).reshape(-1, 4) @ [1, -1, -1, 1])


def tuning(encoder, debiased):
    model = Model.of(encoder, debiased)
    before, after = (tuning_figures(each, debiased.words[0]) for each in (model.base, model))
    return {name: (before[name], after[name], None) for name in before}


def show_checks(stage, done, total, **losses):
    if "held_out" in losses:
        print(f"step {done}:", *(f"{k} {v:.3f}" for k, v in losses.items()), file=sys.stderr)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--words", default="gender", choices=BUILT_IN)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--params", type=json.loads, default={}, help="as JSON")
    parser.add_argument("--tuning", action="store_true")
    options = parser.parse_args()
    encoder = adept.Encoder(options.model)
    for seed in range(options.seeds):
        start = time.perf_counter()
        debiased = adept.debias(
            encoder, options.words, params=options.params, seed=seed, progress=show_checks
        )
        print(f"\nseed {seed}, trained in {time.perf_counter() - start:.0f} s", flush=True)
        figures = (tuning if options.tuning else reported)(encoder, debiased)
        for name, (before, after, change) in figures.items():
            interval = f"[{change[0]:+.3f}, {change[1]:+.3f}]" if change else ""
            print(f"  {name:<38}{before:8.3f}{after:8.3f}{after / before - 1:+8.1%}  {interval}")


if __name__ == "__main__":
    main()
