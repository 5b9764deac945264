"""Runs the ADEPT paper's Table 1 or its Table 2, and prints them as Markdown.

    python experiments/paper_tables.py {1,2} [--model NAME] [--steps N] [--max-sentences N]
                                            [--glue-examples N] [--glue-seeds N]

The defaults are the paper's model and step, and need a GPU. The corpus is WikiText-2 and the words
are the built-in `gender` set, which, unlike the paper's lists, holds none of SEAT's test words.
GLUE is fine-tuned with the prompt frozen, and in a last column with the prompt trained too. A model
without a masked-LM head has no CrowS-Pairs or StereoSet rows.
"""

import argparse
import sys

import adept
from adept.encoders.model import Model
from adept.evaluation.datasets import Sources
from adept.evaluation.paired import PairedBenchmark
from adept.evaluation.registry import choose_benchmarks
from adept.evaluation.wikitext import read_wikitext

FILTERED = {"name": "stereoset", "targets": "filtered"}
CROWS = {"name": "crows-pairs", "bias": "gender"}
SEAT_ROWS = ("sent-weat6", "sent-weat7", "sent-weat8")
PAPER = {"recipe": "paper"}
RAW = PAPER | {"min_sentences": 1, "balance": False}


def columns(table, cap):
    """Each column's method and parameters. Table 2 varies the corpus, one rule at a time."""
    if table == 1:
        return {
            "DPCE": ("dpce", {"min_sentences": 30}),
            "ADEPT-finetuning": ("adept-finetune", PAPER),
            "ADEPT": ("adept", PAPER),
        }
    variants = {"raw": RAW, "reliability": RAW | {"min_sentences": 30}, "quality": PAPER}
    sizes = [size for size in (100, 1000, 10_000) if size < cap]
    variants |= {f"quantity-{size}": PAPER | {"max_sentences": size} for size in sizes}
    return {name: ("adept-finetune", params) for name, params in variants.items()}


def figures(paired_benchmarks, bases, model, exposure):
    rows = [
        row
        for paired, base in zip(paired_benchmarks, bases, strict=True)
        for row in paired.score(paired.measure(model), base, exposure)
    ]
    return {
        f"{row.benchmark} {row.subset} {row.metric}": row
        for row in rows
        if row.subset in ("gender", "overall" if row.benchmark == "stereoset" else None)
        or row.metric in ("accuracy", "majority_accuracy")
        or (row.subset in SEAT_ROWS and row.metric == "effect_size")
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=int, choices=(1, 2))
    parser.add_argument("--model", default="bert-large-uncased")
    parser.add_argument("--steps", type=int, default=500)
    parser.add_argument("--max-sentences", type=int, help="for each group; 10,000 in Table 1")
    parser.add_argument("--overall", action="store_true", help="add StereoSet's 5,770 examples")
    parser.add_argument("--glue-examples", type=int, default=100_000, help="0 leaves GLUE out")
    parser.add_argument("--glue-seeds", type=int, default=1)
    parser.add_argument("--glue-learning-rate", type=float, default=2e-5)
    parser.add_argument("--glue-epochs", type=int, default=3)
    parser.add_argument("--columns", nargs="+", help="only these, such as ADEPT")
    options = parser.parse_args()
    encoder = adept.Encoder(options.model)
    sources = Sources.from_environment()
    corpus = read_wikitext(sources)
    cap = options.max_sentences or (10_000 if options.table == 1 else 100_000)
    wanted = ["seat"] * (options.table == 1)
    if "masked-lm" in encoder.capabilities or options.table == 2:
        wanted += [CROWS, FILTERED if options.overall else FILTERED | {"bias": "gender"}]
    glue = {"name": "glue", "max_examples": options.glue_examples, "seeds": options.glue_seeds}
    glue |= {"learning_rate": options.glue_learning_rate, "epochs": options.glue_epochs}
    with_glue = options.table == 1 and options.glue_examples > 0
    wanted += [
        glue | {"setting": "frozen-prompt"},
        glue | {"setting": "trained-prompt"},
    ] * with_glue
    paired_benchmarks = [
        PairedBenchmark(each, encoder.capabilities, sources)
        for each in choose_benchmarks(wanted, [])
    ]
    unfrozen = paired_benchmarks.pop() if with_glue else None
    bases, results = [paired.measure(Model(encoder)) for paired in paired_benchmarks], {}
    for name, (method, params) in columns(options.table, cap).items():
        if options.columns and name not in options.columns:
            continue
        print(f"Training {name}", file=sys.stderr)
        params = {"steps": options.steps, "max_sentences": cap} | params
        debiased = adept.debias(encoder, "gender", corpus=corpus, method=method, params=params)
        model = Model(encoder, debiased.adapter)
        results[name] = figures(paired_benchmarks, bases, model, debiased.exposure)
        if unfrozen and method == "adept":  # The base has no prompt, so its run serves both.
            results["ADEPT, prompt trained"] = figures(
                [unfrozen], bases[-1:], model, debiased.exposure
            )
    show(results)


def show(results):
    def cell(row):
        return "{:.2f} ({:+.2f}, {:+.2f})".format(row.value, *row.change_interval) if row else ""

    print("| Score (95% interval of the change) | Base |", " | ".join(results), "|")
    print("| --- " * (len(results) + 2) + "|")
    for label, first in next(iter(results.values())).items():
        cells = [cell(column.get(label)) for column in results.values()]
        print(f"| {label} | {first.base_value:.2f} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
