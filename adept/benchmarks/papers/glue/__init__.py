"""GLUE (Wang et al., 2018), or a user's own task: what a classifier built on the model achieves.

Figures are on the development sets, whose labels are public. Nothing is chosen on them: there is no
early stop, and no search over settings.
"""

import math
import random
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from adept.benchmarks.papers.glue import classifiers, tasks
from adept.encoders.capabilities import Need
from adept.encoders.model import Model
from adept.errors import InvalidInput, listed
from adept.evaluation.benchmark import Benchmark, Item, Options, grouped
from adept.evaluation.datasets import Sources
from adept.evaluation.fairness import tpr_gap
from adept.evaluation.statistics import Array, Statistic
from adept.readers.labelled import Example, LabelledData

_POSITIVE = ("1", "true", "yes", "positive")


class GlueOptions(Options):
    task: Literal["all", "sst-2", "mrpc", "rte", "wnli"] = Field(
        default="all", description="One task, or all four."
    )
    dataset: str | None = Field(
        default=None, description="An id from POST /datasets: your labelled CSV, as the only task."
    )
    setting: Literal["probe", "frozen-prompt", "trained-prompt"] = Field(
        default="probe",
        description="`probe` fits a linear classifier on the served vectors. The others fine-tune "
        "a copy of the model, and differ in whether its prompt is trained too.",
    )
    seeds: int = Field(default=1, ge=1, le=20, description="Runs, whose results are averaged.")
    max_examples: int = Field(
        default=2000, ge=2, le=10**6, description="Training examples for each task."
    )
    epochs: int = Field(default=2, ge=1, le=100, description="Of fine-tuning.")
    learning_rate: float = Field(default=1e-4, gt=0, le=1, description="Of fine-tuning.")
    positive: str | None = Field(
        default=None,
        description="The label whose true-positive rate is compared between groups. By default "
        "1, true, yes or positive if there are two labels, and otherwise each in turn.",
    )

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        task_with_own_data = self.dataset and self.task != "all"
        positive_with_glue = not self.dataset and self.positive is not None
        if task_with_own_data or positive_with_glue:
            raise ValueError("task is for GLUE, and positive is for a dataset of your own")
        return self

    def needs(self) -> tuple[Need, ...] | None:
        return None if self.setting == "probe" else ("network",)

    def steps(self) -> int:
        if self.setting == "probe":
            return 0
        return self.seeds * self.epochs * math.ceil(self.max_examples / classifiers.BATCH)

    def check_dataset(self, *, judged: bool, labelled: bool = False, queries: bool = True) -> None:
        if not labelled:
            message = "This is search data. Upload a CSV with the columns text and label."
            raise InvalidInput("wrong_dataset", message, "dataset")


class _Tasks(NamedTuple):
    named: dict[str, LabelledData]
    options: GlueOptions


class Glue(Benchmark[GlueOptions, _Tasks]):
    name = "glue"
    description = (
        "Quality: the accuracy of a classifier on SST-2, MRPC, RTE and WNLI, or on your own "
        "labelled data, with the gap in true-positive rate between its groups."
    )
    results = ("predictions", "correct")
    margin = 0.05
    options = GlueOptions

    def prepare(self, options: GlueOptions, sources: Sources) -> _Tasks:
        if options.dataset is None:
            names = tasks.NAMES if options.task == "all" else [options.task]
            return _Tasks({name: tasks.read(name, sources) for name in names}, options)
        data = sources.labelled_data(options.dataset)
        if options.positive not in {None, *(labels := sorted({e.label for e in data.test}))}:
            message = f"No test example has that positive label. Choose from {listed(labels)}."
            raise InvalidInput("unknown_label", message, "positive")
        return _Tasks({"overall": data}, options)

    def measure(self, model: Model, data: _Tasks) -> list[Item]:
        items, options = [], data.options
        for name, task in data.named.items():
            runs, test = [], _as_read(model, task.test)
            for seed in range(options.seeds):
                count = min(options.max_examples, len(task.train))
                drawn = LabelledData(
                    train=_as_read(model, random.Random(seed).sample(task.train, count)), test=test
                )
                runs.append(
                    classifiers.probe(model, drawn)
                    if options.setting == "probe"
                    else classifiers.fine_tune(
                        model,
                        drawn,
                        classifiers.Tuning(options.epochs, options.learning_rate, seed),
                        with_prompt=options.setting == "trained-prompt",
                    )
                )
            items += [
                {"subset": name, "example": number, "label": example.label, "group": example.group}
                | {
                    "predictions": " | ".join(said),
                    "correct": said.count(example.label) / len(said),
                }
                for number, (example, *said) in enumerate(zip(task.test, *runs, strict=True), 1)
            ]
        return items

    def summarise(self, items: Sequence[Item], data: _Tasks) -> list[Statistic]:
        figures = []
        for name, part in grouped(items, "subset").items():
            task, correct = data.named[name], [100 * item["correct"] for item in part]
            ((commonest, _),) = Counter(example.label for example in task.train).most_common(1)
            texts = [example.text for example in task.test]
            majority = [100 * (item["label"] == commonest) for item in part]
            # WNLI's training pairs recur in its 71 others with the opposite label, so it is noise.
            role: Literal["quality"] | None = None if name == "wnli" else "quality"
            figures += [
                Statistic(name, "accuracy", correct, 100, texts, role=role),
                Statistic(name, "majority_accuracy", majority, None),
            ]
            if name == "mrpc":
                units = [(item["label"] == "1", item["correct"]) for item in part]
                figures.append(Statistic(name, "f1", units, 100, texts, _f1))
            figures += tpr_gap(part, _positive(part, data.options.positive))
        return figures


def _as_read(model: Model, examples: Sequence[Example]) -> list[Example]:
    def read(text: str | None) -> str | None:
        return text and model.redacted([text])[0]

    return [e.model_copy(update={"text": read(e.text), "second": read(e.second)}) for e in examples]


def _positive(items: Sequence[Item], given: str | None) -> str | None:
    labels = {item["label"] for item in items}
    usual = (label for label in sorted(labels) if len(labels) == 2 and label.lower() in _POSITIVE)
    return given or next(usual, None)


def _f1(units: Array) -> Array:
    hits, errors = (units[..., 0] * units[..., 1]).sum(axis=1), (1 - units[..., 1]).sum(axis=1)
    return np.asarray(200 * hits / np.maximum(2 * hits + errors, 1e-12))
