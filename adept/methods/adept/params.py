"""The parameters of the `adept` method, and each recipe's defaults."""

from typing import Any, Literal

from pydantic import Field, model_validator

from adept.errors import InvalidInput
from adept.methods.base import Params

_DEFAULTS = {
    "tuned": {"learning_rate": 0.05, "rho": 7.0, "min_sentences": 1},
    "paper": {"learning_rate": 5e-5, "rho": 15.0, "min_sentences": 30},
}


class AdeptParams(Params):
    recipe: Literal["tuned", "paper"] = Field(
        default="tuned",
        description="`paper` is Algorithm 1 with its settings, and needs a corpus. `tuned` also "
        "applies the paper's criterion to the served vector, and works in minutes.",
    )
    steps: int | None = Field(
        default=None,
        ge=1,
        le=1_000_000,
        strict=True,
        description="Optimiser steps, run in full. By default 240 for each word set (`tuned`) or "
        "ten epochs (`paper`).",
    )
    prefix_length: int = Field(
        default=40, ge=1, le=256, description="Keys and values added to each attention layer."
    )
    learning_rate: float = Field(
        default_factory=float,
        gt=0,
        le=10,
        description="Adam's learning rate. By default 0.05 (`tuned`) or 5e-5 (`paper`).",
    )
    rho: float = Field(
        default_factory=float,
        ge=0.01,
        le=1e6,
        description="The width of a group's neighbourhood in the bias loss. By default 7 "
        "(`tuned`) or 15 (`paper`).",
    )
    min_sentences: int = Field(
        default_factory=int,
        ge=1,
        description="Reliability: a tuple's corpus sentences are used only if each of its words "
        "has this many. By default 1 (`tuned`) or 30 (`paper`).",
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
        if isinstance(given, dict):
            return _DEFAULTS["paper" if given.get("recipe") == "paper" else "tuned"] | given
        return given

    def check_inputs(self, word_sets: int, *, has_corpus: bool) -> None:
        if self.steps is not None and self.steps < word_sets:
            raise InvalidInput(
                "too_few_steps",
                f"The steps take the {word_sets} word sets in turn, so give at least that many.",
                "params.steps",
            )
        if self.recipe == "paper" and not has_corpus:
            raise InvalidInput(
                "corpus_required",
                "The paper recipe trains on natural sentences only. Give a corpus, or use the "
                "tuned recipe, which can write its own sentences.",
                "corpus",
            )
