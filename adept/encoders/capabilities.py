"""What a method or a benchmark may need of a model, and what to say when the model lacks it."""

from collections.abc import Sequence
from typing import Literal

from adept.errors import InvalidInput

Need = Literal["pool", "network", "static", "masked-lm", "causal-lm", "rerank"]

_IS_RERANKER = (
    "The model is a reranker, which scores a query with a document and has no vectors for {}. "
    "Call it through POST /v1/rerank, or choose an embedding model."
)
_LACKING = {
    "rerank": "The model gives vectors, and {} needs a reranker, such as "
    "cross-encoder/ms-marco-MiniLM-L6-v2.",
    "network": "The model is a table of word vectors, and {} needs a transformer.",
    "static": "The model is a transformer, and {} needs word vectors, uploaded to POST /models.",
    "masked-lm": "The model has no trained masked-LM head, which {} needs: a random head would "
    "look fair. Use a model with one, such as bert-base-uncased.",
    "causal-lm": "The model is no causal language model, which {} needs. Use one such as gpt2.",
}


def meets(capabilities: Sequence[str], needs: Sequence[Need]) -> bool:
    """A network is a transformer that gives vectors."""
    has = {*capabilities}
    if has.isdisjoint({"static", "rerank"}):
        has.add("network")
    return not has.isdisjoint(needs)


def require(capabilities: Sequence[str], needs: Sequence[Need], name: str) -> None:
    if not meets(capabilities, needs):
        message = _IS_RERANKER if "rerank" in capabilities else _LACKING[needs[0]]
        raise InvalidInput("missing_capability", message.format(name), "model")
