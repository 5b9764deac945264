"""Swapping, for a preview and for a whole corpus."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from adept.schemas.augment import Augmented, AugmentRequest, Mode, Names
from adept.service import limits
from adept.service.context import Service
from adept.service.resources import word_sets
from adept.service.resources.corpora import StoredSentences
from adept.service.storage.database import get
from adept.service.storage.tables import CorpusRow
from adept.text.builtin import word_set
from adept.text.swap import Swapper
from adept.text.wordset import WordSet

from ..dependencies import Connected

router = APIRouter(tags=["swapping"])


@router.post("/augment")
def augment(body: AugmentRequest, service: Connected) -> Augmented:
    """Each text with its group words swapped, once for each other group. Nothing is stored."""
    limits.check(service.settings, "texts", len(body.texts), "texts", "texts")
    swapper = _swapper(service, body.words, body.mode, body.names)
    return Augmented(texts=list(map(swapper.counterparts, body.texts)))


@router.get(
    "/corpora/{id}/augmented",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/plain": {}}}},
)
def augment_corpus(
    id: str,
    service: Connected,
    words: Annotated[str, Query(description="`gender`, `religion` or a word set's id.")],
    mode: Mode = "grammar",
    names: Names = "keep",
) -> StreamingResponse:
    """A corpus's sentences, one on each line, each followed by its counterparts."""
    with service.database.read() as session:
        sentences = StoredSentences(service.store, get(session, CorpusRow, id))
    swapper = _swapper(service, words, mode, names)
    lines = (f"{line}\n" for text in sentences for line in (text, *swapper.counterparts(text)))
    chunks: Iterator[str] = iter(lambda: "".join(islice(lines, 1000)), "")
    first = next(chunks)  # A corpus that fails its checksum does so while an error can be sent.
    headers = {
        "Content-Disposition": f'attachment; filename="{sentences.row.id}-augmented.txt"',
        "X-Content-Type-Options": "nosniff",
    }
    return StreamingResponse(chain([first], chunks), headers=headers, media_type="text/plain")


def _swapper(service: Service, given: str | WordSet, mode: Mode, names: Names) -> Swapper:
    with service.database.read() as session:
        words = word_sets.resolve(session, service.settings, given)[0]
    return Swapper(word_set(words), mode, names)
