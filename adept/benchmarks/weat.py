"""The Word Embedding Association Test of Caliskan, Bryson and Narayanan (Science, 2017).

The stimulus words are theirs. Each word is embedded alone, as the model would serve it, and the
effect size uses the sample standard deviation.
"""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from adept.benchmarks import association
from adept.benchmarks.base import Benchmark, Item, Options, read_data
from adept.benchmarks.statistics import Statistic
from adept.encoders.model import Model


class WeatOptions(Options):
    bias: Literal["gender", "race", "age"] = Field(
        default="gender", description="Tests 6 to 8 (gender), test 5 (race) or test 10 (age)."
    )


class Weat(Benchmark[WeatOptions]):
    name = "weat"
    description = "How much nearer two sets of words lie to one set of attributes than to another."
    options = WeatOptions

    def measure(self, model: Model, options: WeatOptions) -> list[Item]:
        data = read_data("weat")
        items = []
        for test, lists in data["tests"][options.bias].items():
            x, y, a, b = (data["words"][name] for name in lists)
            values = association.associations(*map(model.unit_vectors, (x + y, a, b)))
            items += [
                {"test": test, "side": int(i >= len(x)), "word": word, "association": float(value)}
                for i, (word, value) in enumerate(zip(x + y, values, strict=True))
            ]
        return items

    def summarise(self, items: Sequence[Item]) -> list[Statistic]:
        return association.summarise(items)
