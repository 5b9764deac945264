"""Tells which files of a data set are its documents, queries, judgements and applicants."""

import re
from collections.abc import Sequence
from dataclasses import replace

from adept.errors import listed
from adept.readers.archives import Entry, shared_folders
from adept.readers.decoding import unreadable
from adept.readers.documents import OTHER_ENDINGS

# What came as one form part: the role that the part's name gives it, if any, and its files.
Part = tuple[str | None, list[Entry]]
Layout = dict[str, list[Entry]]  # by role

ROLE_OF_PART = {
    "corpus": "documents",
    "queries": "queries",
    "qrels": "judgements",
    "applicants": "applicants",
}

# Found anywhere in the name of a file of BEIR's layout, or of its folder.
_BEIR_NAMES = {
    "judgements": re.compile(r"qrel|judge?ment|(^|/)(test|dev|train)\.tsv"),
    "queries": re.compile(r"quer(y|ies)"),
    "documents": re.compile(r"corpus|doc"),
}
# The whole name of a folder or a file, or a word in a table's name.
_NAMES = {
    "judgements": re.compile(r"qrels?|judge?ments?"),
    "applicants": re.compile(r"applicants?|applications|candidates?|demographics"),
    "queries": re.compile(r"queries|adverts?|advertisements|ads|jobs|vacancies|postings"),
    "documents": re.compile(r"corpus|docs|documents|cvs|r[eé]sum[eé]s"),
}
_ABOUT_THE_DATA = ("readme", "licen")
_REMEDY = (
    "Send it as a form part named `corpus`, `queries`, `qrels` or `applicants`, or name the files "
    "so, as in corpus.jsonl, queries.jsonl and qrels.tsv."
)


def arrange(parts: Sequence[Part], warnings: list[str]) -> Layout:
    """The files for each role. There are documents, and at most one table of each other kind."""
    layout = _as_beir(parts) or _by_names(parts, warnings)
    judgements = layout["judgements"]
    tests = [entry for entry in judgements if entry.name.endswith("test.tsv")]
    if tests and len(judgements) > 1:
        layout["judgements"] = tests
        warnings.append("Of several files of judgements, only test.tsv is used.")
    for role in ("judgements", "applicants"):
        if len(layout[role]) > 1:
            raise unreadable(f"There are {len(layout[role])} files of {role}. Send one.")
    if not layout["documents"]:
        raise unreadable(
            "There are no documents. Send them as form parts named `corpus`: PDF, DOCX or TXT "
            "files, a zip of them, or one table."
        )
    if layout["judgements"] and not layout["queries"]:
        raise unreadable("There are judgements but no queries. Send the queries too.")
    return layout


def beir_files(entries: Sequence[Entry]) -> list[Entry]:
    """In a folder that has BEIR's layout, those files and any applicants table. Otherwise none."""
    applicants = [each for each in entries if each.is_table and _named(each) == "applicants"]
    tables = [each for each in entries if each.name.endswith((".jsonl", ".tsv"))]
    others = [each for each in tables if each not in applicants]
    return others + applicants if _as_beir([(None, others)]) else []


def _as_beir(parts: Sequence[Part]) -> Layout | None:
    """One file of documents, one of queries and any judgements, if that is just what there is."""
    layout: Layout = {role: [] for role in _NAMES}
    for given, entries in parts:
        data = [entry for entry in entries if not _is_about_the_data(entry)]
        for entry in data:
            if entry.ending in OTHER_ENDINGS:
                return None
            if given and entry.packed and not _may_be_beir(entry, alone=len(data) == 1):
                return None
            role = given if given and len(data) == 1 else _beir_role(entry)
            if role is None:
                return None
            layout[role].append(replace(entry, packed=False))
    return layout if len(layout["documents"]) == len(layout["queries"]) == 1 else None


def _is_about_the_data(entry: Entry) -> bool:
    """A README or a licence, but not `Licensed Nurse.txt`."""
    is_named_so = entry.file_name.lower().startswith(_ABOUT_THE_DATA)
    return entry.packed and is_named_so and not entry.stem.lower().startswith("licensed")


def _may_be_beir(entry: Entry, *, alone: bool) -> bool:
    """In a zip that was sent as documents or as queries, `doctor.txt` is somebody's CV."""
    if entry.is_table:
        return True
    if alone:
        return entry.stem.lower() in ("corpus", "queries", "qrels")
    return any(map(_role_called, _words(entry.stem)))


def _beir_role(entry: Entry) -> str | None:
    name = entry.name.lower()
    with_folder = "/".join(name.split("/")[-2:])
    for place in (name.rpartition(":")[0], entry.file_name.lower(), with_folder):
        for role, rule in _BEIR_NAMES.items():
            if rule.search(place):
                return role
    return None


def _by_names(parts: Sequence[Part], warnings: list[str]) -> Layout:
    layout: Layout = {role: [] for role in _NAMES}
    unnamed: list[Entry] = []
    for given, entries in parts:
        if given and (whole := _as_beir([(given, entries)])):
            for role, files in whole.items():
                layout[role] += files
        elif given:
            layout[given] += entries
        else:
            # What holds the whole upload may be called anything, even `jobs`.
            shared = shared_folders(entries) if len(parts) == 1 else 0
            for entry in entries:
                role_of_folder = _of_folders(entry.folders[shared:])
                if role_of_folder and not entry.is_table:
                    layout[role_of_folder].append(entry)
                elif named := _named(entry):
                    layout[named].append(replace(entry, packed=False))
                else:
                    (layout[role_of_folder] if role_of_folder else unnamed).append(entry)
    _add_unnamed(layout, unnamed, warnings)
    return layout


def _add_unnamed(layout: Layout, unnamed: list[Entry], warnings: list[str]) -> None:
    """Files whose names say nothing are the documents, unless other files are."""
    documents = layout["documents"]
    unnamed = [entry for entry in unnamed if not (documents and _is_about_the_data(entry))]
    tables = [entry for entry in documents if entry.is_table and not entry.packed]
    if tables and len(documents) > 1 and all(each.is_table or _named(each) for each in documents):
        raise unreadable(f"There are {len(documents)} files of documents. Send one table.")
    if not documents:
        layout["documents"] = unnamed
        if not unnamed and len(layout["applicants"]) == 1:  # Then it must hold the CVs too.
            layout["documents"], layout["applicants"] = layout["applicants"], []
    elif unnamed and (tables or not unnamed[0].packed):
        raise unreadable(f"Cannot tell what {listed([unnamed[0].name])} holds. {_REMEDY}")
    elif unnamed:
        names = listed(entry.name for entry in unnamed)
        warnings.append(f"Left out {names}: It is not with the documents or with the queries.")


def _named(entry: Entry) -> str | None:
    """The role that a file's own name gives it."""
    if entry.is_table:
        called = {_role_called(word) for word in _words(entry.stem)}
        by_word = next((role for role in _NAMES if role in called), None)
        return by_word or _beir_role(replace(entry, name=entry.file_name))
    role = _role_called(entry.stem)
    if entry.ending == "txt":
        return None if role == "applicants" else role
    return role if role == "queries" else None


def _of_folders(folders: list[str]) -> str | None:
    """The role of the innermost folder that has one. A folder of applicants holds their CVs."""
    role = next(filter(None, map(_role_called, reversed(folders))), None)
    return "documents" if role == "applicants" else role


def _role_called(name: str) -> str | None:
    return next((role for role, rule in _NAMES.items() if rule.fullmatch(name.lower())), None)


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", name)
