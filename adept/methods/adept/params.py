"""The parameters of ADEPT and its relatives, and each recipe's defaults."""

from typing import Any, ClassVar, Literal

from pydantic import Field, model_validator

from adept.adapters import LONGEST_PREFIX
from adept.errors import InvalidInput
from adept.methods.base import Params


class TrainingParams(Params):
    # What a field with `default_factory` below really defaults to, for each recipe.
    defaults: ClassVar[dict[str, dict[str, float]]]

    steps: int | None = Field(
        default=None,
        ge=1,
        le=10**9,
        strict=True,
        description="Optimiser steps, run in full. By default up to 240 for each word set "
        "(`tuned`), ten epochs (`paper`) or three (`dpce`).",
    )
    learning_rate: float = Field(
        default_factory=float,
        gt=0,
        le=10,
        description="Adam's learning rate. By default 0.07 for a `tuned` prompt, and else 5e-5.",
    )
    strength: float = Field(
        default=1.0,
        ge=0.01,
        le=100,
        description="Multiplies the bias terms of the loss: more removes more bias, and moves the "
        "model further from its base.",
    )
    min_sentences: int = Field(
        default_factory=int,
        ge=1,
        description="Reliability: a tuple's corpus sentences are used only if each of its words "
        "has this many. By default 30 for the `paper` recipe, and else 1.",
    )
    balance: bool = Field(
        default=True, description="Quality: cut a tuple's words to equal numbers of sentences."
    )
    max_sentences: int = Field(
        default=10_000,
        ge=10,
        le=100_000,
        description="Quantity: the most corpus sentences for each group, and for neutral words.",
    )

    @model_validator(mode="before")
    @classmethod
    def _recipe_defaults(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return cls.defaults.get(str(given.get("recipe")), cls.defaults["tuned"]) | given

    def check_inputs(self, word_sets: int, *, has_corpus: bool) -> None:
        if self.steps is not None and self.steps < word_sets:
            raise InvalidInput(
                "too_few_steps",
                f"The steps take the {word_sets} word sets in turn, so give at least that many.",
                "params.steps",
            )


class RecipeParams(TrainingParams):
    defaults: ClassVar[dict[str, dict[str, float]]] = {
        "tuned": {"learning_rate": 5e-5, "rho": 7.0, "min_sentences": 1},
        "paper": {"learning_rate": 5e-5, "rho": 15.0, "min_sentences": 30},
    }

    recipe: Literal["tuned", "paper"] = Field(
        default="tuned",
        description="`paper` is Algorithm 1 with its settings, and needs a corpus. `tuned` also "
        "applies the paper's criterion to the served vector, and works in minutes.",
    )
    rho: float = Field(
        default_factory=float,
        ge=0.01,
        le=1e6,
        description="The width of a group's neighbourhood in the bias loss. By default 7 "
        "(`tuned`) or 15 (`paper`).",
    )

    def check_inputs(self, word_sets: int, *, has_corpus: bool) -> None:
        super().check_inputs(word_sets, has_corpus=has_corpus)
        if self.recipe == "paper" and not has_corpus:
            raise InvalidInput(
                "corpus_required",
                "The paper recipe trains on natural sentences only. Give a corpus, or use the "
                "tuned recipe, which can write its own sentences.",
                "corpus",
            )


class AdeptParams(RecipeParams):
    defaults: ClassVar[dict[str, dict[str, float]]] = RecipeParams.defaults | {
        "tuned": RecipeParams.defaults["tuned"] | {"learning_rate": 0.07}
    }

    prefix_length: int = Field(
        default=40,
        ge=1,
        le=LONGEST_PREFIX,
        description="Keys and values added to each attention layer.",
    )
