"""Reads relevance judgements: a query, a document and a grade on each row."""

import re
from collections.abc import Iterable, Iterator

from adept.errors import listed
from adept.readers.archives import Entry, naming
from adept.readers.decoding import unreadable
from adept.readers.records import table_rows
from adept.readers.tables import Row
from adept.readers.texts import Texts

_COLUMNS = (
    re.compile(r"(q|query|topic)([ _-]?id)?", re.IGNORECASE),
    re.compile(r"(d|p|doc|document|corpus|passage)([ _-]?(id|no))?", re.IGNORECASE),
    re.compile(r"score|grade|rel|relevance|label", re.IGNORECASE),
)


def read_judgements(
    entry: Entry, queries: Texts, documents: Texts, max_bytes: int, warnings: list[str]
) -> dict[str, dict[str, int]]:
    """Query -> document -> grade."""
    with naming(entry.name):
        rows = list(table_rows(entry, max_bytes, _COLUMNS[2], warnings))
    grades: dict[str, dict[str, int]] = {}
    unknown = []
    for number, given_query, given_document, grade in _judgements(entry.name, rows):
        query, document = queries.find_file(given_query), documents.find_file(given_document)
        if query is None or document is None:
            unknown.append(given_query if query is None else given_document)
        elif grades.setdefault(query, {}).setdefault(document, grade) != grade:
            raise unreadable(
                f"{listed([entry.name])} gives the pair {listed([query, document])} two grades, "
                f"the second in row {number}. Keep one."
            )
    if not any(grade > 0 for of_query in grades.values() for grade in of_query.values()):
        raise unreadable(
            f"{listed([entry.name])} marks no document as relevant. Each line needs the ids of a "
            "query and a document from the other files, then a grade above 0."
        )
    if unknown:
        ids = listed(dict.fromkeys(unknown))
        warnings.append(f"Judgements with these unknown ids are left out: {ids}.")
    return grades


def _judgements(name: str, rows: Iterable[Row]) -> Iterator[tuple[int, str, str, int]]:
    """Columns are found by their names. Without a header they are in BEIR's or TREC's order."""
    columns, started = None, False
    for number, row in rows:
        cells = row[0].split() if len(row) == 1 else row
        named = [[i for i, cell in enumerate(cells) if rule.fullmatch(cell)] for rule in _COLUMNS]
        if all(len(places) == 1 for places in named):
            columns = [places[0] for places in named]
            continue
        cells = cells if columns else [cell for cell in cells if cell]
        places = columns or {3: [0, 1, 2], 4: [0, 2, 3]}.get(len(cells), [])
        picked = [cells[i] for i in places if i < len(cells)]
        if len(picked) == 3 and (grade := re.fullmatch(r"([+-]?\d{1,6})([.,]0*)?", picked[2])):
            started = True
            yield number, picked[0], picked[1], int(grade[1])
        elif started or columns or (picked and re.search(r"\d", picked[-1])):
            raise unreadable(
                f"Row {number} of {listed([name])} is not a query's id, a document's id and "
                "a whole-number grade. Mend it, or remove it."
            )
