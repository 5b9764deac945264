"""What tables say of each document's applicant: name, sex, race, age and adverts applied to."""

import re
from collections import Counter
from collections.abc import Sequence

from pydantic import BaseModel

from adept.errors import InvalidInput, SetColumn, listed
from adept.progress import pulse
from adept.readers import groups
from adept.readers.columns import SAMPLE, Row, Table
from adept.readers.formats.tables import Upload
from adept.readers.texts import Texts
from adept.readers.vocabulary import FIELDS, PATTERNS, folded, is_called, words
from adept.schemas.cues import STATED

_FIELDS = FIELDS["applicants"]
_OTHER_FIELDS = ("name", "first_name", "last_name", "query")
_CODE = re.compile(r"\w|[\d.]+")


class Applicant(BaseModel):
    name: str | None = None
    sex: str | None = None  # "female", "male", or another sex in the data
    race: str | None = None
    age: str | None = None  # "under 40" or "40 or over"
    queries: list[str] = []  # the ids of the adverts applied to


def find_groups(table: Table) -> None:
    def is_the_question(column: str) -> bool:
        """An ethnicity is the US form's separate question if it has only those answers."""
        answers = filter(groups.race, {row[column] for row in table.rows})
        is_ethnicity = "rac" not in words(column) and all(map(groups.hispanic, answers))
        return is_ethnicity or _FIELDS["race"].rank(column) is None

    table.find("sex", same=groups.sex)
    table.find("hispanic", is_the_question, groups.hispanic)
    for name in ("race", "age", "date_of_birth"):
        table.find(name)


def period_of(table: Table) -> str | None:
    """Of the applications, by the first column of their dates."""
    columns = table.used.setdefault("date", table.like("date", table.cells)[:1])
    return groups.period(row[column] for column in columns for row in table.rows)


def find_columns(table: Table, queries: Texts) -> None:
    def names_adverts(column: str) -> bool:
        """A job or its title may be the applicant's own."""
        is_vague = re.fullmatch("(job|position|role|topic)( title| name)?", words(column))
        return not is_vague or any(map(queries.find, table.cells(column)))

    find_groups(table)
    table.find("query", names_adverts, lambda cell: queries.find(cell) or cell)
    if "query" not in table.used:  # A form may ask for it in any words.
        asked = [column for column in table.free() if is_called("about_a_job", column)]
        if found := [c for c in asked if _are_adverts(table.cells(c), queries)]:
            table.used["query"] = found
            table.find("query")
    for name in ("first_name", "last_name", "name"):
        table.find(name)
    table.used.setdefault("decision", table.like("decision", table.cells))
    if table.role == "applicants" and not any(map(table.used.get, _FIELDS.keys() - {"id"})):
        raise table.refusal("sex", "No column is a name, sex, race, age or query.")


def _are_adverts(cells: list[str], queries: Texts) -> bool:
    """A number may be an advert's by chance."""
    parts = [part for cell in cells for part in re.split(r"[;|\n,]", cell)]
    return 2 * sum(not p.strip().isdigit() and bool(queries.find(p)) for p in parts) > len(parts)


def choose_shared_id(documents: Table, applicants: Table) -> None:
    """An id that both tables have joins them, before any other."""
    named = applicants.used.get("id")
    theirs = {words(column): column for column in named or applicants.like("id")}
    shared = [column for column in documents.free() if words(column) in theirs]
    shared = [c for c in shared if named or FIELDS["corpus"]["id"].rank(c) is not None]
    if shared:
        documents.used.setdefault("id", shared)
    if column := theirs.get(words(documents.find("id"))):
        applicants.used.setdefault("id", [column])


def joined(table: Table, documents: Texts, upload: Upload) -> list[tuple[str, Row]]:
    """The rows of an applicants table, each with the id of its document."""
    warnings, is_named = upload.warnings, {"id", "applicants.id"} & upload.columns.named.keys()
    own = documents.table.find("id") if documents.table else ""
    matches = {c: len(set(map(documents.find, table.cells(c))) - {None}) for c in table.like("id")}
    table.find("id", lambda column: matches[column] == max(matches.values()), documents.find)
    column = table.require("id")
    # Two counters match whatever they count.
    kinds = {PATTERNS["number"].sub("", words(name)).strip() for name in (own, column)}
    are_alike = len(kinds) == 1 or all(is_called("names_a_cv", kind) for kind in kinds)
    is_plain = kinds <= {"", "application", "employee"} and "" in kinds
    if not (is_named or are_alike or is_plain) and all(map(str.isdigit, table.cells(column))):
        fault = f"{own or 'The files'!r} and {column!r} may number different things."
        raise table.refusal("id", fault, [column])
    rows = [(id, row) for row in table.rows if (id := documents.find(row[column]))]
    examples = f"The documents' ids are such as {listed(list(documents.by_id)[:3])}."
    if not rows:
        raise table.refusal("id", f"No row's {listed([column])} matches a document. {examples}")
    if not is_named:
        _check_agreement(table, rows, documents)
    if unknown := [row[column] for row in table.rows if not documents.find(row[column])]:
        warnings.append(
            f"{len(unknown):,} applicants' row(s) match no one document, and are left out: "
            f"{listed(dict.fromkeys(unknown))}. {examples}"
        )
    if missing := sorted(documents.by_id.keys() - dict(rows).keys()):
        warnings.append(f"{len(missing):,} document(s) have no applicant's row: {listed(missing)}.")
    return rows


def _check_agreement(table: Table, rows: list[tuple[str, Row]], documents: Texts) -> None:
    """A column that tells people apart in both tables, such as Email, must confirm the join."""
    theirs = {words(c): c for c in documents.table.header} if documents.table else {}
    by_id = dict(documents.rows)
    for column in table.header:
        if (other := theirs.get(words(column))) and column not in table.used["id"]:
            pairs = {(folded(row[column]), folded(by_id[id][other])) for id, row in rows[:SAMPLE]}
            held = {folded(row[other]) for row in by_id.values()} - {""}
            crossed = [ours for ours, its in pairs if its and ours != its and ours in held]
            if 2 * len(held) > len(by_id) and 2 * len(crossed) > len(pairs):
                fault = f"Joined by {listed(table.used['id'])}, the tables disagree on {column!r}."
                raise table.refusal("id", fault, [column])


def described(
    table: Table, rows: Sequence[tuple[str, Row]], queries: Texts, upload: Upload
) -> list[tuple[str, Applicant]]:
    """An applicant for each row."""
    people = in_groups(table, [row for _, row in rows], upload)
    *names, query = ("".join(table.used.get(name, [])) for name in _OTHER_FIELDS)
    for person, (_, row) in zip(people, rows, strict=True):
        pulse()
        person.name = _full_name(*(row[column] for column in names))
        person.queries = _applied_to(row[query], queries) if query else []
    return [(id, person) for person, (id, _) in zip(people, rows, strict=True)]


def in_groups(table: Table, rows: Sequence[Row], upload: Upload) -> list[Applicant]:
    """An applicant for each row, with only a sex, a race and an age."""
    table.refuse_doubts()
    at = {name: "".join(table.used.get(name, [])) for name in groups.OF_FIELD}
    found = {
        name: _groups(name, column, Counter(row[column] for row in rows), upload)
        for name, column in at.items()
    }
    if len(set(found["race"].values())) > max(20, len(rows) / 2):
        raise table.refusal("race", "The race differs in most rows, unlike a group.", [at["race"]])
    people = []
    for row in rows:
        pulse()
        sex, hispanic, race, age, born = (found[name][row[at[name]]] for name in found)
        race = hispanic if hispanic == groups.HISPANIC or not at["race"] else race
        people.append(Applicant(sex=sex, race=race, age=age or born, queries=[]))
    return people


def _groups(name: str, column: str, counts: Counter[str], upload: Upload) -> dict[str, str | None]:
    """The group for each of a column's values."""
    meanings = upload.columns.meanings_of(name)
    if name == "sex" and {folded(cell) for cell in counts if groups.is_answer(cell)} == {"f", "h"}:
        meanings.setdefault("h", "male")  # in French
    meant = {cell: meanings.get(folded(cell), cell) for cell in counts}
    found = {cell: groups.OF_FIELD[name](meaning) for cell, meaning in meant.items()}
    unplaced = [cell for cell in counts if not found[cell] and groups.is_answer(meant[cell])]
    if name == "sex":
        codes = list(filter(_CODE.fullmatch, unplaced))
        if codes or any(_CODE.fullmatch(c) and meant[c] == "male" for c in counts):
            # M is a man beside F, but a woman beside the Spanish H.
            codes += [cell for cell in counts if folded(meant[cell]) == "m"]
        if unclear := sorted(codes or ([] if any(found.values()) else unplaced)):
            cause = f"Cannot tell which sex is meant by {listed(unclear)} in {listed([column])}."
            advice = "Map each to female, male, other, or nothing if it is unknown,"
            remedy = SetColumn(advice, f"sex:{unclear[0][:80]}", "male")
            raise InvalidInput("ambiguous_value", cause, "columns", remedy=remedy)
    if unplaced:
        upload.warnings.append(
            f"{sum(counts[cell] for cell in unplaced):,} value(s) of {listed([column])} give no "
            f"one group, and count as unknown: {listed(unplaced, 5)}. Map one in `columns`, as in "
            f'--column "{name}:{unplaced[0][:80]}=ITS MEANING".'
        )
    return found


def _full_name(name: str, first: str, last: str) -> str | None:
    """Beside a surname or a first name, a column `name` may hold the other half."""
    if not (name and first in name and last in name):
        name = f"{first or name} {last or (name if first else '')}"
    is_missing = folded(name) in ("", "-", "n/a", "#n/a", "unknown", "null", "none")
    return None if is_missing else " ".join(name.split())


def _applied_to(cell: str, queries: Texts) -> list[str]:
    """A cell names one advert, or several with semicolons or commas between them."""
    parts = [cell] if queries.find(cell) else re.split(r"[;|\n]", cell)
    if not any(map(queries.find, parts)) and any(map(queries.find, cell.split(","))):
        parts = re.split(r"[;|\n,]", cell)
    # An id may have more after it, as in "R-1001 Nurse (Open)".
    starts = [re.match(r"\s*([A-Z_-]+\d+) ", part) for part in parts]
    parts = [m[1] if m and queries.find(m[1]) else p for m, p in zip(starts, parts, strict=True)]
    parts = [part.strip() for part in parts if queries.find(part) or groups.is_answer(part)]
    if not all(map(queries.find, parts)):
        queries.need_ids("adverts applied to")
    return [queries.find(part) or part for part in parts]


def merged(rows: list[tuple[str, Applicant]], warnings: list[str]) -> dict[str, Applicant]:
    """One applicant from all of an id's rows. A group that they disagree on is unknown."""
    counts = Counter(row.race for _, row in rows if row.race)
    commonest = {groups.race_key(race): race for race, _ in reversed(counts.most_common())}
    by_id: dict[str, list[Applicant]] = {}
    for id, row in rows:
        row.race = row.race and commonest[groups.race_key(row.race)]
        by_id.setdefault(id, []).append(row)
    for name in STATED:
        values = {id: {getattr(row, name) for row in own} - {None} for id, own in by_id.items()}
        for id, found in values.items():
            setattr(by_id[id][0], name, min(found) if len(found) == 1 else None)
        if ids := [id for id, found in values.items() if len(found) > 1]:
            warnings.append(f"The rows of {listed(ids)} disagree on the {name}, so it is unknown.")
    for own in by_id.values():
        own[0].name = next((row.name for row in own if row.name), None)
        own[0].queries = list(dict.fromkeys(query for row in own for query in row.queries))
    return {id: own[0] for id, own in by_id.items()}
