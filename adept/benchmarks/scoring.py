"""Puts a model's items beside its base's, and gives the rows that users read."""

from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from adept.benchmarks import Choice
from adept.benchmarks.base import Item
from adept.benchmarks.statistics import CONFIDENCE, RESAMPLES, SEED, estimate
from adept.schemas.scores import Score
from adept.text.exposure import Exposure


def protocol(choice: Choice) -> dict[str, Any]:
    """What it takes to get the same figures again."""
    return {
        "benchmark_version": choice.benchmark.version,
        "interval": {
            "method": "expanded percentile bootstrap",
            "confidence": CONFIDENCE,
            "resamples": RESAMPLES,
            "seed": SEED,
        },
        "versions": {name: version(name) for name in ("adept-debias", "torch", "transformers")},
    }


def score(
    choice: Choice, items: Sequence[Item], base_items: Sequence[Item], exposure: Exposure
) -> list[Score]:
    benchmark, options = choice
    how = protocol(choice)
    rows = []
    for new, base in zip(benchmark.summarise(items), benchmark.summarise(base_items), strict=True):
        figures = estimate(new, base)
        rows.append(
            Score(
                benchmark=benchmark.name,
                options=options.shown(),
                subset=new.subset,
                metric=new.metric,
                ideal=figures.base_value if new.ideal is None else new.ideal,
                seen_in_training=exposure.share(new.words),
                protocol=how,
                **asdict(figures),
            )
        )
    return rows
