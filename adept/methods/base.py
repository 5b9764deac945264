"""What a debiasing method is."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, TypeVar

from pydantic import BaseModel, ConfigDict

from adept.checkpoint import Checkpoints
from adept.encoders.adapter import Adapter
from adept.encoders.encoder import Encoder
from adept.progress import Progress
from adept.text.exposure import Exposure
from adept.text.wordset import WordSet


class Params(BaseModel):
    """A method's parameters. Each field's description feeds the API's docs."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def check_inputs(self, word_sets: int, *, has_corpus: bool) -> None:
        """Raise InvalidInput for what would certainly fail later."""


@dataclass(frozen=True)
class Task:
    """What a method is asked to do."""

    encoder: Encoder
    word_sets: list[WordSet]  # without their held-out words
    reserved: list[str]  # the words that scores are taken on, which no training text may contain
    corpus: Iterable[str] | None  # sentences; can be read more than once
    seed: int
    progress: Progress
    checkpoints: Checkpoints | None = None
    # The method adds to these as it goes.
    exposure: Exposure = field(default_factory=Exposure)
    warnings: list[str] = field(default_factory=list)
    corpus_report: list[dict[str, Any]] = field(default_factory=list)


P = TypeVar("P", bound=Params)


class Method(ABC, Generic[P]):
    name: ClassVar[str]
    description: ClassVar[str]
    params: type[P]

    @abstractmethod
    def fit(self, task: Task, params: P) -> tuple[Adapter, P]:
        """An adapter, and the parameters as they were used. The encoder is left as it was."""
