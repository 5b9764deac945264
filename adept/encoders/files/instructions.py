"""A model's instructions: the text that it expects before a query, and before a document."""

import re
from collections.abc import Mapping

from adept.schemas.texts import Instructions

# From the model cards of families whose settings files have none, by the end of the model's name.
_WELL_KNOWN = {
    r"(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?": ("query: ", "passage: "),
    r"bge-(small|base|large)-en(-v1\.5)?": (
        "Represent this sentence for searching relevant passages: ",
        "",
    ),
    r"bge-(small|base|large)-zh(-v1\.5)?": ("为这个句子生成表示以用于检索相关文章\uff1a", ""),
    r"nomic-embed-text-v1(\.5)?|modernbert-embed-(base|large)": (
        "search_query: ",
        "search_document: ",
    ),
}


def own_instructions(name: str, saved: Mapping[str, str | None], default: str) -> Instructions:
    """From the `prompts` that sentence-transformers saved, else the table, else the `default`.

    sentence-transformers saves empty ones for any model, so those say nothing.
    """
    query = saved.get("query")
    document = saved.get("document") or saved.get("passage") or saved.get("corpus")
    if not (query or document):
        short_name = name.rpartition("/")[2].lower()
        known = (each for names, each in _WELL_KNOWN.items() if re.fullmatch(names, short_name))
        query, document = (default, default) if default else next(known, ("", ""))
    return Instructions.model_construct(query=query or "", document=document or "")
