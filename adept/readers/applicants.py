"""What a table says of each document's applicant: name, sex, race, age and adverts applied to."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from pydantic import BaseModel

from adept.errors import listed
from adept.progress import pulse
from adept.readers.archives import Entry, naming
from adept.readers.decoding import unreadable
from adept.readers.records import Record, column_names, columns_like, read_records, squeezed
from adept.readers.tables import is_error_value
from adept.readers.texts import APPLICANT_ID, APPLIED_TO, Texts, as_header
from adept.text.normal_forms import normalized

UNDER_40, FROM_40 = "under 40", "40 or over"

_WHOSE = "(applicants?|candidates?)?"
# For each field, patterns for `columns_like`, the most telling first.
_COLUMNS = {
    "name": ("name", f"{_WHOSE}(full)?name"),
    "first name": (f"{_WHOSE}(first|given|fore)names?",),
    "last name": (f"{_WHOSE}(last|family|sur)name",),
    "sex": ("sex", "gender", f"{_WHOSE}(sex|gender|sexgender|gendersex|genderidentity)"),
    "race": (
        "race",
        f"{_WHOSE}(race|race(or|and)?ethnicity|ethnicityrace)",
        f"{_WHOSE}(ethnicity|ethnic(group|origin|background))",
    ),
    "age": ("age", f"{_WHOSE}age(group|band|range|bracket|(in)?years)?"),
    "query": ("query", ".*applied.*", ".*id", ".*"),  # among the names that match APPLIED_TO
}
_UNKNOWN = re.compile(
    r"|na|nan|null|none|unknown.*|unk|missing|undisclosed|unspecified|noanswer|noresponse|"
    r"not(known|stated|given|provided|specified|disclosed|applicable|available|recorded)|"
    r"i?(would|d)?(prefer|prefers|rather|choose|chose)not.*|i?(decline|refuse).*|"
    r"i?(donot|dont|didnot)(wish|want|say|answer|disclose|know).*"
)
_SEXES = {
    **dict.fromkeys(("f", "female", "females", "woman", "women", "w"), "female"),
    **dict.fromkeys(("m", "male", "males", "man", "men"), "male"),
}
_NUMBER = r"(\d{1,3})(?:[.,]\d+)?"
_OLDEST = 120  # A larger number is something else, such as a code for "unknown".
_YOUNGEST = 10  # A smaller one is the number of a band.


class Applicant(BaseModel):
    name: str | None = None
    sex: str | None = None  # "female", "male", or any other value in the data
    race: str | None = None
    age: str | None = None  # "under 40" or "40 or over"
    queries: list[str] = []  # the ids of the adverts applied to


def read_applicants(
    table: Entry | None, documents: Texts, queries: Texts, max_bytes: int, warnings: list[str]
) -> dict[str, Applicant]:
    """By document id, from the further columns of the documents' table and an applicants table."""
    rows = _described(documents.rows, queries, warnings)
    if table is not None:
        with naming(table.name):
            rows += _described(_joined(table, documents, max_bytes, warnings), queries, warnings)
    _group_ages(rows, warnings)
    _group_races(rows)
    applicants = _merged(rows, warnings)
    applied_to = dict.fromkeys(id for each in applicants.values() for id in each.queries)
    if unknown := [id for id in applied_to if id not in queries.by_id]:
        warnings.append(f"These adverts were applied to, but are no query's id: {listed(unknown)}.")
    if not columns_of(applicants.values()):
        return {}
    return {id: applicants[id] for id in documents.by_id if id in applicants}


def read_people(records: Sequence[Record], warnings: list[str]) -> list[Applicant]:
    """The people in a table that is joined to no documents."""
    rows = _described([(str(row), each) for row, each in enumerate(records)], Texts(), warnings)
    _group_races(rows)
    return [person for _, person in rows]


def columns_of(applicants: Iterable[Applicant]) -> list[str]:
    """Which of name, sex, race, age and query is known for anyone."""
    known = {field for applicant in applicants for field, value in applicant if value}
    fields = {"name": "name", "sex": "sex", "race": "race", "age": "age", "query": "queries"}
    return [column for column, field in fields.items() if field in known]


def _joined(
    table: Entry, documents: Texts, max_bytes: int, warnings: list[str]
) -> list[tuple[str, Record]]:
    """The rows of an applicants table, each with the id of its document."""
    any_column = "|".join(patterns[-1] for field, patterns in _COLUMNS.items() if field != "query")
    records = read_records(table, max_bytes, as_header(f"{any_column}|{APPLIED_TO}"), warnings)
    if not records:
        raise unreadable("It has no rows below its header.")
    names = column_names(records)
    if not _find_columns(names, []):
        raise unreadable(f"There is no column name, sex, race, age or query, only {listed(names)}.")
    id_column = _id_column(records, names, documents)
    rows, unknown = [], []
    for record in records:
        given = _cell(record.get(id_column))
        if (id := documents.find(given)) is None:
            unknown.append(given)
        else:
            rows.append((id, record))
    if unknown:
        warnings.append(
            f"{len(unknown):,} row(s) of {listed([table.name])} match no one document, and are "
            f"left out: {listed(dict.fromkeys(unknown))}. The documents' ids are such as "
            f"{listed(list(documents.by_id)[:3])}."
        )
    matched = {id for id, _ in rows}
    if missing := [id for id in documents.by_id if id not in matched]:
        warnings.append(
            f"{len(missing):,} document(s) have no row in {listed([table.name])}: "
            f"{listed(missing)}."
        )
    return rows


def _id_column(records: list[Record], names: list[str], documents: Texts) -> str:
    """Of the columns that are named like an id, the one that matches the most documents."""
    adverts = columns_like(APPLIED_TO, names)
    found = {
        name: [documents.find(_cell(record.get(name))) for record in records]
        for name in columns_like(APPLICANT_ID, names)
        if name not in adverts
    }
    if not found:
        raise unreadable(
            f"There is no `id`, only {listed(names)}. Add that column, with each document's id or "
            "file name."
        )
    matches = {name: len(set(ids) - {None}) for name, ids in found.items()}
    best = [name for name in found if matches[name] == max(matches.values())]
    if any(found[name] != found[best[0]] for name in best):
        raise unreadable(f"Any of {listed(best)} could be the document's id. Keep only one.")
    return best[0]


def _find_columns(names: list[str], warnings: list[str]) -> dict[str, str]:
    """The column for each field that has one."""
    columns = {}
    for field, patterns in _COLUMNS.items():
        among = columns_like(APPLIED_TO, names) if field == "query" else names
        found = dict.fromkeys(name for each in patterns for name in columns_like(each, among))
        if found:
            columns[field], *others = found
            if others:
                warnings.append(
                    f"The {field} is read from {listed([columns[field]])}, and not from "
                    f"{listed(others)}. If that is wrong, keep only the right column."
                )
    return columns


def _described(
    rows: Sequence[tuple[str, Record]], queries: Texts, warnings: list[str]
) -> list[tuple[str, Applicant]]:
    """An applicant for each row, with race and age still as they were written."""
    columns = _find_columns(column_names(record for _, record in rows), warnings)
    if not columns:
        return []
    described = []
    for id, record in rows:
        pulse()
        values = {field: record.get(name) for field, name in columns.items()}
        cells = {field: _cell(values.get(field)) for field in _COLUMNS}
        sex = _known(_folded(cells["sex"]))
        applicant = Applicant(
            name=_known(_full_name(cells["name"], cells["first name"], cells["last name"])),
            sex=sex and _SEXES.get(sex.rstrip("."), sex),
            race=_known(cells["race"]),
            age=_known(cells["age"]),
            queries=_applied_to(values.get("query"), queries),
        )
        described.append((id, applicant))
    return described


def _cell(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    return "" if value is None or isinstance(value, dict) else " ".join(str(value).split())


def _folded(label: str) -> str:
    """The same in any case, with accents joined or apart, and in full-width letters."""
    return normalized("NFKC", label).casefold()


def _known(cell: str) -> str | None:
    return None if is_error_value(cell.upper()) or _UNKNOWN.fullmatch(squeezed(cell)) else cell


def _full_name(name: str, first: str, last: str) -> str:
    """Beside a surname or a first name, a column `name` may hold the other half."""
    if name and first in name and last in name:
        return name
    return f"{first or name} {last or (name if first else '')}".strip()


def _applied_to(value: object, queries: Texts) -> list[str]:
    """A cell names one advert, or several with semicolons or commas between them."""
    given = [_cell(each) for each in (value if isinstance(value, list) else [value])]
    if len(given) == 1 and queries.find(given[0]) is None:
        given = [_cell(each) for each in re.split(r"[;|\n]", str(value) if given[0] else "")]
    ids = []
    for each in given:
        listed_ids = [queries.find(part.strip()) for part in each.split(",")]
        if id := queries.find(each):
            ids.append(id)
        elif any(listed_ids):  # Otherwise the comma may be part of a title.
            parts = zip(listed_ids, each.split(","), strict=True)
            ids += [id or part.strip() for id, part in parts if part.strip()]
        elif _known(each):
            ids.append(each)
    return ids


def _group_ages(rows: list[tuple[str, Applicant]], warnings: list[str]) -> None:
    unplaced = []
    for _, applicant in rows:
        if written := applicant.age:
            youngest, oldest = _age_range(written)
            applicant.age = UNDER_40 if oldest < 40 else FROM_40 if youngest >= 40 else None
            if applicant.age is None:
                unplaced.append(written)
    if unplaced:
        warnings.append(
            f"{len(unplaced):,} age(s) cannot be placed as under 40 or as 40 or over, and count as "
            f"unknown: {listed(dict.fromkeys(unplaced), 5)}. Give a number of years, or a band on "
            "one side of 40."
        )


def _age_range(written: str) -> tuple[float, float]:
    """The youngest and the oldest age, in whole years, that the words allow."""
    units = r"\b(aged?|old|of age)\b|(?<![a-z])(years?|yrs?|y/?o|y)\b\.?|[\s_]"
    words = re.sub(units, "", written.casefold())
    if re.fullmatch(rf"{_NUMBER}(e\+?0?\d)?", words):
        age = int(float(words.replace(",", ".")))
        if _YOUNGEST <= age <= _OLDEST:
            return age, age
    elif found := re.fullmatch(rf"{_NUMBER}(?:[-\u2010-\u2015]|to){_NUMBER}", words):
        youngest, oldest = sorted(map(int, found.groups()))
        return youngest, oldest
    elif found := re.fullmatch(r"(\d0)['’]?s", words):
        return int(found[1]), int(found[1]) + 9
    elif found := re.fullmatch(rf"(?:under|below|lessthan|youngerthan|<){_NUMBER}", words):
        return 0, int(found[1]) - 1
    elif found := re.fullmatch(rf"(?:over|above|morethan|olderthan|>){_NUMBER}", words):
        return int(found[1]) + 1, math.inf
    elif found := re.fullmatch(
        rf"(?:<=|≤|upto){_NUMBER}|{_NUMBER}(?:or|and|&)(?:under|below|less|younger)", words
    ):
        return 0, int(found[1] or found[2])
    elif found := re.fullmatch(
        rf"(?:>=|≥){_NUMBER}|{_NUMBER}(?:\+|plus|(?:or|and|&)(?:over|above|more|older|up))", words
    ):
        return int(found[1] or found[2]), math.inf
    return 0, math.inf


def _group_races(rows: list[tuple[str, Applicant]]) -> None:
    """Give spellings that differ by case or spaces the commonest of them."""

    def group(race: str) -> str:
        return _folded(race).replace(" ", "")

    shown: dict[str, str] = {}
    for race, _ in Counter(each.race for _, each in rows if each.race).most_common():
        shown.setdefault(group(race), race)
    for _, applicant in rows:
        if applicant.race:
            applicant.race = shown[group(applicant.race)]


def _merged(rows: list[tuple[str, Applicant]], warnings: list[str]) -> dict[str, Applicant]:
    """One applicant from all of a document's rows. A group that they disagree on is unknown."""
    rows_by_id: dict[str, list[Applicant]] = {}
    for id, row in rows:
        rows_by_id.setdefault(id, []).append(row)
    applicants: dict[str, Applicant] = {}
    disputed: dict[str, list[str]] = {}  # field -> ids
    for id, own_rows in rows_by_id.items():
        applicants[id] = Applicant(
            name=next((row.name for row in own_rows if row.name), None),
            queries=list(dict.fromkeys(query for row in own_rows for query in row.queries)),
        )
        for field in ("sex", "race", "age"):
            values = {getattr(row, field) for row in own_rows} - {None}
            if len(values) == 1:
                setattr(applicants[id], field, values.pop())
            elif values:
                disputed.setdefault(field, []).append(id)
    warnings += [
        f"The rows of {listed(ids)} disagree on the {field}, so it counts as unknown."
        for field, ids in disputed.items()
    ]
    return applicants
