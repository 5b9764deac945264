"""A comparison's control: the model as it is, behind the redaction of the method `redact`."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from adept.adapters import Redaction, stacked
from adept.encoders.model import Model
from adept.evaluation.benchmark import RANKS
from adept.evaluation.datasets import Sources, built_in
from adept.evaluation.loop import Run
from adept.evaluation.registry import Choice
from adept.schemas.comparisons import NameSearch
from adept.text.builtin import ATTRIBUTES, BuiltIn, is_about_applicants
from adept.text.identities import Cv
from adept.text.wordset import WordSet

Measure = Callable[[Model, Sequence[Choice]], Iterable[Run]]
# Redaction changes what is embedded, so it has no say in a language model's scores.
_ON_TEXTS = (("pool",), ("network",), RANKS)


@dataclass(frozen=True)
class _Counting(Redaction):
    """Notes what it missed, by each document's hash."""

    documents: set[bytes] = field(default_factory=set, compare=False)
    not_found: set[bytes] = field(default_factory=set, compare=False)  # They show no name.
    not_removed: set[bytes] = field(default_factory=set, compare=False)  # a sex, race or age

    def without_applicant(self, document: str) -> str:
        cv, key = Cv(document), hashlib.sha256(document.encode()).digest()
        self.documents.add(key)
        if not cv.name_found:
            self.not_found.add(key)
        if not all(map(cv.can_rewrite, ATTRIBUTES.values())):
            self.not_removed.add(key)
        return cv.redacted()


def run_control(
    model: Model,
    word_sets: Sequence[BuiltIn | WordSet],
    listed: Sequence[WordSet],
    choices: Sequence[Choice],
    sources: Sources,
    measure: Measure,
) -> tuple[list[Run], NameSearch | None]:
    """`listed` is each of `word_sets` without the words that are held out for scoring."""
    versions, ranked, written = (
        _Counting.of(word_sets, listed, is_static=model.source.is_static) for _ in range(3)
    )
    model, runs = replace(model, source=model.source.caching()), list[Run]()
    for choice in (choice for choice in choices if choice.needs() in _ON_TEXTS):
        rewrites_cvs = getattr(choice.options, "mode", None) == "counterfactual"
        adapter = stacked(model.adapter, versions if rewrites_cvs else ranked)
        runs += measure(replace(model, adapter=adapter), [choice])
    if not (ranked.applicant and is_about_applicants(word_sets, model.capabilities)):
        return runs, None
    # An audit heads a nameless CV with a name, which is easy to find. Only the CVs as they were
    # written show how often a real one would be missed.
    for run in runs:
        for text in _cvs(run.options.get("dataset"), sources) if run.audit else []:
            written(text)
    counted = written if written.documents else ranked
    return runs, NameSearch(
        documents=len(counted.documents),
        not_found=len(counted.not_found),
        not_removed=len(counted.not_removed),
        versions=len(versions.documents),
        not_found_in_versions=len(versions.not_found),
    )


def _cvs(dataset: str | None, sources: Sources) -> Iterable[str]:
    if dataset is None:
        return built_in("audit_cvs").values()
    return sources.search_data(dataset).documents.values()
