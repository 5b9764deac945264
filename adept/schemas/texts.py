"""How a model reads texts: what it puts before them, and what it does with long ones."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

InputType = Literal["query", "document"]
LongTexts = Literal["truncate", "mean"]

MOST_WINDOWS = 64  # of one text, under `long_texts: "mean"`

_Instruction = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00]*$")]


class Instructions(BaseModel):
    """The text that goes before each query and each document, such as e5's "query: "."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    query: _Instruction | None = Field(
        default=None, description="Put before each query. By default the base model's own."
    )
    document: _Instruction | None = Field(
        default=None, description="Put before each document. By default the base model's own."
    )

    def over(self, others: "Instructions") -> "Instructions":
        """These, with `others` for any side that is not given. An empty string is given."""
        return others.model_copy(update=self.model_dump(exclude_none=True))
