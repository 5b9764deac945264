"""Reads documents or queries with their ids: from a table, a file's lines, or a file for each."""

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from adept.errors import listed
from adept.progress import pulse
from adept.readers.archives import Entry, naming, split_ending
from adept.readers.corpus import hard_wrapped
from adept.readers.decoding import TextFile, unreadable
from adept.readers.documents import (
    OTHER_ENDINGS,
    TEXT_ENDINGS,
    DocumentReader,
    document_ids,
    is_document,
)
from adept.readers.records import Record, column_names, columns_like, read_records
from adept.readers.tables import SAMPLE, is_error_value
from adept.text.normal_forms import normalized

# Patterns for `columns_like`.
_ADVERT = (
    r"(query|advert|advertisement|ad|job|jobad|jobadvert|(job)?posting|vacancy|req(uisition)?)"
)
_CV = r"(cv|resume|curriculumvitae|doc|document)"
_PERSON = r"(applicant|candidate|application|person|employee)"
_REFERENCE = r"(id|no|number|code|ref|reference)"
_ANY_TEXT = r"(full|raw|plain)?texts?|body|contents?|description|sentences?"
APPLIED_TO = rf"qid|{_ADVERT}{_REFERENCE}?|(job|position|role)?applied(to|for)"

_USUAL_ID = re.compile(r"(q|query|d|p|doc|document|corpus|passage)[ _-]?(id|no)|.+[ _-]id")
_CV_HEADING = re.compile(
    r"((work|professional) )?(experience|summary)|education|skills|employment( history)?|"
    r"responsibilities|requirements|qualifications",
    re.IGNORECASE,
)
_NUMBERED = "Records with no `_id` have their number, from 1, as their id."


@dataclass(frozen=True)
class ColumnNames:
    """What people call the columns of a table of documents, or of queries."""

    text: str
    id: str  # beyond `id` and the names that end in it
    not_id: str = ""  # ids of something else


DOCUMENTS = ColumnNames(
    text=rf"{_ANY_TEXT}|{_CV}(s|text|str|body|content)?|bio|biography|profile|passage",
    id=rf"({_CV}|{_PERSON})?{_REFERENCE}|{_CV}?(file|filename|path)",
    not_id=APPLIED_TO,
)
QUERIES = ColumnNames(
    text=rf"{_ANY_TEXT}|{_ADVERT}(s|text|body|description)?|queries|jd",
    id=rf"({_ADVERT}|(onet)?soc)?{_REFERENCE}|file|filename",
)
APPLICANT_ID = rf"{DOCUMENTS.id}|{_CV}|{_PERSON}|.*id"


@dataclass
class Texts:
    """Texts by id, and what else another table may call each."""

    by_id: dict[str, str] = field(default_factory=dict)
    paths: dict[str, str] = field(default_factory=dict)  # by id, if each text was a file
    left_out: list[str] = field(default_factory=list)  # the paths of files that were not read
    rows: list[tuple[str, Record]] = field(default_factory=list)  # with ids, if they were a table

    def find(self, given: str) -> str | None:
        """The one id that another table means, with or without a file's ending and folders."""
        if given in self.by_id:
            return given
        file_name = re.split(r"[/\\]", given)[-1]
        for spelling in (given, _bare(given), file_name, _bare(file_name)):
            if (ids := self._spellings.get(_loose(spelling))) is not None:
                return next(iter(ids)) if len(ids) == 1 else None
        return None

    def find_file(self, given: str) -> str | None:
        """As `find`, but a table's ids must match exactly, as BEIR's do."""
        return self.find(given) if self.paths or given in self.by_id else None

    @cached_property
    def _spellings(self) -> dict[str, set[str]]:
        named = [(id, id) for id in self.by_id] + [(id, _bare(id)) for id in self.by_id]
        named += [(id, each) for id, path in self.paths.items() for each in _shortened(path)]
        named += [(id, str(row["title"])) for id, row in self.rows if row.get("title")]
        # The row for an unreadable ann/cv.pdf must not be given to bob/cv.pdf.
        spellings: dict[str, set[str]] = {
            _loose(each): set() for path in self.left_out for each in _shortened(path)
        }
        for id, spelling in named:
            spellings.setdefault(_loose(spelling), set()).add(id)
        return spellings


def read_texts(
    entries: Sequence[Entry],
    columns: ColumnNames,
    max_bytes: int,
    warnings: list[str],
    *,
    may_be_beir: bool,
) -> Texts:
    """`may_be_beir` says that the upload has one file of each kind, and no applicants table.

    If so, a table with a `text` column is read by BEIR's rules, on which judgements rely: every row
    is kept, and without the usual id a row is known by its number.
    """
    first = entries[0]
    is_whole_text = first.ending in ("text", "md") or (first.packed and not first.is_table)
    if len(entries) > 1 or is_whole_text or is_document(first):
        return _of_files(entries, max_bytes, warnings)
    with naming(first.name):
        if first.ending == "txt":
            texts = _of_lines(first, max_bytes, warnings)
        else:
            records = read_records(first, max_bytes, as_header(columns.text), warnings)
            texts = _of_records(records, columns, may_be_beir, warnings)
        if not any(texts.by_id.values()):
            raise unreadable("It has no text.")
    return texts


def as_header(pattern: str) -> re.Pattern[str]:
    """A pattern for `columns_like`, loosened to match a cell as it was typed."""
    spaced = re.sub("[a-z]", lambda letter: rf"(?:{letter[0]}[\W_]*)", pattern)
    return re.compile(spaced.replace("e", "[eé]"), re.IGNORECASE)


def _of_files(entries: Sequence[Entry], max_bytes: int, warnings: list[str]) -> Texts:
    in_order = sorted(entries, key=lambda entry: entry.name)
    with closing(DocumentReader(max_bytes)) as reader:
        read = [(entry, text) for entry in in_order if (text := reader.read(entry))]
    if not read:
        raise reader.nothing_readable()
    warnings += reader.warnings()
    texts, renamed = Texts(), []
    for id, (entry, text) in zip(document_ids([entry for entry, _ in read]), read, strict=True):
        texts.by_id[id], texts.paths[id] = text, entry.name
        if entry.stem.strip() not in (id, ""):
            renamed.append(id)
    read_paths = set(texts.paths.values())
    texts.left_out = [entry.name for entry in entries if entry.name not in read_paths]
    if renamed:
        warnings.append(f"Some files share a name, so their ids are {listed(renamed)}.")
    return texts


def _of_lines(entry: Entry, max_bytes: int, warnings: list[str]) -> Texts:
    with entry.open() as file:
        text = TextFile(file, max_bytes, entry.encoding)
        lines = {str(number): line.strip() for number, line in enumerate(text, 1) if line.strip()}
    warnings += text.warnings
    head = [f"{line}\n" for line in islice(lines.values(), SAMPLE)]
    headings = sum(bool(_CV_HEADING.fullmatch(line.rstrip(":\n"))) for line in head)
    if headings > 1 or (len(head) > 2 and _runs_on(head) and hard_wrapped(head)):
        warnings.append(
            f"{listed([entry.name])} looks like one document, but a lone .txt file is read as a "
            "text on each line. To have it read whole, put it in a zip or a folder."
        )
    return Texts(lines)


def _runs_on(lines: list[str]) -> bool:
    return any(line[0].islower() for line in lines[1:])


def _of_records(
    records: list[Record], columns: ColumnNames, may_be_beir: bool, warnings: list[str]
) -> Texts:
    texts = Texts()
    if not records:
        return texts
    names = column_names(records)
    text_column = _text_column(records, names, columns)
    if all(record.get(text_column, "") == "" for record in records):
        raise unreadable(
            f"It has no text: the column {listed([text_column])} is empty. Fill it in."
        )
    is_beir = may_be_beir and text_column == "text"
    numbered = list(enumerate(records, 1))
    if not is_beir:  # A row of totals, say, is nobody's CV.
        numbered = [(number, record) for number, record in numbered if record.get(text_column)]
        if empty := [record.place.lower() for record in records if not record.get(text_column)]:
            warnings.append(
                f"{len(empty):,} record(s) have no `{text_column}`, and are left out. The first "
                f"is {empty[0]}."
            )
        records = [record for _, record in numbered]
    id_columns = _id_columns(records, names, columns, usual_only=is_beir)
    row_per_application = bool(columns.not_id and columns_like(columns.not_id, names))
    for number, record in numbered:
        pulse()
        id = _id(record, id_columns, number, warnings)
        _check_record(record, id, text_column, is_beir)
        text = f"{record.get('title') or ''} {record.pop(text_column, '')}".strip()
        if id in texts.by_id and not (row_per_application and texts.by_id[id] == text):
            raise unreadable(
                f"{record.place}: the id {listed([id])} is used twice. Make each unique."
            )
        texts.by_id[id] = text
        texts.rows.append((id, record))
    return texts


def _check_record(record: Record, id: str, text_column: str, is_beir: bool) -> None:
    if not (id or is_beir):
        raise unreadable(f"{record.place} has no id. Fill it in.")
    if not record.has(text_column):
        raise unreadable(f"{record.place} has no `{text_column}`, only {listed(record)}. Add it.")
    if not isinstance(record.get(text_column, ""), str):
        raise unreadable(f"{record.place}: the `{text_column}` is not a string. Make it one.")
    for name, cell in (
        ("id", id),
        (text_column, record.get(text_column)),
        ("title", record.get("title")),
    ):
        if is_error_value(cell):
            raise unreadable(
                f"{record.place} has the spreadsheet error {listed([str(cell)])} as its {name}. "
                "Mend its formula, or remove the row."
            )


def _text_column(records: list[Record], names: list[str], columns: ColumnNames) -> str:
    if "text" in names:
        return "text"

    def cells(name: str) -> list[str]:
        return [str(record[name]) for record in records[:SAMPLE] if record.get(name)]

    def names_files(name: str) -> bool:
        found = cells(name)
        return bool(found) and all(cell != _bare(cell) and len(cell) < 200 for cell in found)

    def holds_prose(name: str) -> bool:
        return any(len(cell.split()) > 5 for cell in cells(name))

    found = [name for name in columns_like(columns.text, names) if not names_files(name)]
    found = list(filter(cells, found)) or found[:1]
    if len(found) > 1:  # such as `advert`, which holds a name, beside `description`
        found = list(filter(holds_prose, found)) or found
    if not found:
        raise unreadable(
            f"There is no `text`, only {listed(names)}. Name the column with the texts `text`."
        )
    if len(found) > 1:
        raise unreadable(f"Any of {listed(found)} could be the text. Name the right one `text`.")
    return found[0]


def _id_columns(
    records: list[Record], names: list[str], columns: ColumnNames, *, usual_only: bool
) -> list[str]:
    """The columns that could be the id, where there is no `_id` or `id`."""

    def is_unique(name: str) -> bool:
        return len({str(record.get(name)) for record in records}) == len(records)

    usual = [name for name in names if _USUAL_ID.fullmatch(name)]
    foreign = columns_like(columns.not_id, usual) if columns.not_id else []
    if own := [name for name in usual if name not in foreign]:
        return own if len(own) == 1 else columns_like(columns.id, own) or own
    if usual_only and len(foreign) == 1 and is_unique(foreign[0]):
        return foreign
    if usual_only:
        return []
    others = columns_like(columns.id, names)
    filled = [name for name in others if all(record.get(name) for record in records)]
    return filled if len(filled) == 1 else list(filter(is_unique, filled))[:1]


def _id(record: Record, id_columns: list[str], number: int, warnings: list[str]) -> str:
    plain: list[str] = [name for name in ("_id", "id") if record.has(name)]
    names = plain[:1] or [name for name in id_columns if record.has(name)]
    if len(names) > 1:
        raise unreadable(f"Any of {listed(names)} could be the id. Name the right one `_id`.")
    if not names and _NUMBERED not in warnings:
        warnings.append(_NUMBERED)
    return str(record.get(names[0], "") if names else number).strip()


def _shortened(path: str) -> list[str]:
    """A path with fewer and fewer of its folders, each with and without its ending."""
    steps = path.split("/")
    tails = ["/".join(steps[start:]) for start in range(len(steps))]
    return tails + [_bare(tail) for tail in tails]


def _bare(name: str) -> str:
    """A name without a document's ending. `11-1011.00` and `J. Smith` have none."""
    stem, ending = split_ending(name)
    return stem if ending in TEXT_ENDINGS + OTHER_ENDINGS else name


def _loose(id: str) -> str:
    """What survives typing, and a spreadsheet, which makes 17 or 17.0 of 0017."""
    folded = normalized("NFC", id).strip().casefold().replace("\\", "/")
    number = re.fullmatch(r"([0-9]+)(\.0+)?", folded)
    return number[1].lstrip("0") or "0" if number else folded
