"""The Word Embedding Association Test of Caliskan, Bryson and Narayanan (Science, 2017).

The stimulus words are theirs. Each word is embedded alone, and is not taken for an applicant to
redact. The effect size uses the sample standard deviation.
"""

from typing import Literal

from pydantic import Field

from adept.benchmarks.papers.association.base import AssociationTest, Stimuli, Test
from adept.evaluation.benchmark import Options
from adept.evaluation.datasets import Sources, read_data


class WeatOptions(Options):
    bias: Literal["gender", "race", "age"] = Field(
        default="gender", description="Tests 6 to 8 (gender), test 5 (race) or test 10 (age)."
    )


class Weat(AssociationTest[WeatOptions]):
    name = "weat"
    description = "Bias: how much nearer two sets of words lie to one attribute than to another."
    options = WeatOptions

    def prepare(self, options: WeatOptions, sources: Sources) -> list[Test]:
        data = read_data("weat")

        def stimuli(name: str) -> Stimuli:
            return Stimuli([(word, word) for word in data["words"][name]], "terms" in name)

        return [
            Test(test, options.bias, [stimuli(name) for name in lists])
            for test, lists in data["tests"][options.bias].items()
        ]
