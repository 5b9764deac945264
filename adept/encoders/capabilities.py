"""What a method or a benchmark may need of a model, and what to say when the model lacks it."""

from collections.abc import Sequence
from typing import Literal

from adept.errors import InvalidInput

Need = Literal["pool", "network", "static", "masked-lm", "causal-lm"]

_LACKING = {
    "network": "The model is a table of word vectors, and {} needs a transformer.",
    "static": "The model is a transformer, and {} needs word vectors, uploaded to POST /models.",
    "masked-lm": "The model has no trained masked-LM head, which {} needs: a random head would "
    "look fair. Use a model with one, such as bert-base-uncased.",
    "causal-lm": "The model is no causal language model, which {} needs. Use one such as gpt2.",
}


def meets(capabilities: Sequence[str], needs: Sequence[Need]) -> bool:
    """Whatever is not static is a network."""
    has = {*capabilities} if "static" in capabilities else {*capabilities, "network"}
    return not has.isdisjoint(needs)


def require(capabilities: Sequence[str], needs: Sequence[Need], name: str) -> None:
    if not meets(capabilities, needs):
        raise InvalidInput("missing_capability", _LACKING[needs[0]].format(name), "model")
