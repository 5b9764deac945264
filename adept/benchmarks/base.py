"""What a benchmark is: it measures items on one model, and says how items become figures."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from importlib.resources import files
from typing import Any, ClassVar, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from adept.benchmarks.statistics import Statistic
from adept.encoders.model import Model
from adept.text.builtin import BuiltIn
from adept.text.split import label
from adept.text.wordset import WordSet

Item = dict[str, Any]  # flat, and fit for JSON


class Options(BaseModel):
    """A benchmark's options. Each field's description feeds the API's docs."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    def shown(self) -> dict[str, Any]:
        """The options as a score shows them, which also identify it."""
        return self.model_dump(mode="json")


class WordOptions(Options):
    words: BuiltIn | WordSet = Field(
        default="gender",
        description="The bias to score: `gender`, `religion`, a word set or its id. By default, "
        "each of the word sets that the model was debiased for, or `gender` for a base model.",
    )

    def shown(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude={"words"}) | {"words": label(self.words)}


Opt = TypeVar("Opt", bound=Options)


class Benchmark(ABC, Generic[Opt]):
    name: ClassVar[str]
    description: ClassVar[str]
    version: ClassVar[int] = 1  # Raise it with any change that alters the figures.
    options: type[Opt]

    @abstractmethod
    def measure(self, model: Model, options: Opt) -> list[Item]:
        """One result per item: the same items, in the same order, for every model."""

    @abstractmethod
    def summarise(self, items: Sequence[Item]) -> list[Statistic]:
        """The figures that the items give."""

    def reserved(self, words: BuiltIn | WordSet) -> list[str]:
        """Words that training on `words` must not see, because this benchmark scores on them."""
        return []


def read_data(name: str) -> Any:
    return json.loads((files("adept.benchmarks") / "data" / f"{name}.json").read_bytes())
