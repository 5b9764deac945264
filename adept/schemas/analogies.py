"""Analogies."""

from pydantic import BaseModel, Field


class Analogy(BaseModel):
    """a is to b as c is to d."""

    c: str
    d: str
    score: float = Field(description="A cosine: of d with b - a + c, or of c - d with a - b.")


class Analogies(BaseModel):
    model_id: str
    a: str
    b: str
    data: list[Analogy] = Field(description="The best first.")
