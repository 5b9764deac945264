"""The settings that, beside its adapter, decide what a model makes of a text."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict

from adept.schemas.texts import Instructions, LongTexts
from adept.service.storage.tables import ModelRow


class ModelSettings(BaseModel):
    """A stored model has its own. A job may run it with other instructions or `long_texts`."""

    model_config = ConfigDict(frozen=True)

    instructions: Instructions | None = None  # None for word vectors
    long_texts: LongTexts = "truncate"
    # These two differ from the base's only for a model from before they were honoured.
    reranks: bool = False
    dimensions: int

    @classmethod
    def of(cls, model: ModelRow) -> Self:
        return cls.model_validate(
            {
                "instructions": model.instructions,
                "long_texts": model.long_texts or "truncate",
                "reranks": bool(model.reranks),
                "dimensions": model.dimensions,
            }
        )

    def changed(self, instructions: Instructions | None, long_texts: LongTexts | None) -> Self:
        """With whatever is given in place of the present value, a side at a time."""
        if self.instructions and instructions:
            instructions = instructions.over(self.instructions)
        return self.model_copy(
            update={
                "instructions": instructions or self.instructions,
                "long_texts": long_texts or self.long_texts,
            }
        )

    def unless_own(self, model: ModelRow) -> dict[str, Any] | None:
        """What a run of `model` with these settings stores as its `other_settings`."""
        return None if self == self.of(model) else self.model_dump(mode="json")
