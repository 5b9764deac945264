"""From the arguments of an audit, with any file of names, to the benchmark's options."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from adept.errors import InvalidInput, listed
from adept.readers.applicants import read_people
from adept.readers.archives import Entry, naming, open_path
from adept.readers.decoding import unreadable
from adept.readers.records import read_records

Names = str | os.PathLike[str] | Sequence[Mapping[str, Any]]

_MAX_BYTES = 2**22


def audit_entry(
    mode: str,
    attributes: Sequence[str] | None,
    select: float,
    threshold: float,
    names: Names | None,
    max_pairs: int | None,
    encoding: str | None = None,
) -> tuple[dict[str, Any], list[str]]:
    """An entry of a job's `benchmarks`, as yet without its data set, and any warnings."""
    warnings: list[str] = []
    if isinstance(names, str | os.PathLike):
        names, warnings = read_name_lists(Path(names).expanduser(), encoding)
    options = {"mode": mode, "attributes": attributes, "select": select, "threshold": threshold}
    options |= {} if max_pairs is None else {"max_pairs": max_pairs}  # An older server lacks it.
    return {"name": "audit", **options, "names": names}, warnings


def check_audit_files(
    cvs: object, adverts: object, applicants: object, dataset: object = None
) -> None:
    if cvs and dataset:
        message = "Give CVs to upload, or the id of a data set, and not both."
        raise InvalidInput("invalid_value", message, "dataset")
    if not cvs and (adverts or applicants):
        message = "Adverts and applicants go with your own CVs. Give those too."
        raise InvalidInput("invalid_value", message, "cvs")


def read_name_lists(
    path: Path, encoding: str | None = None
) -> tuple[list[dict[str, Any]], list[str]]:
    """From a table with the columns name, and sex or race or both: the groups, and any warnings."""
    if not path.is_file():
        raise unreadable(f"{listed([str(path)])} is not a file. Give a table of names.")
    warnings: list[str] = []
    entry = Entry(path.name, path.stat().st_size, partial(open_path, path), encoding=encoding)
    with naming(entry.name):
        records = read_records(entry, _MAX_BYTES, re.compile(r".*name", re.IGNORECASE), warnings)
    people = read_people(records, warnings)
    known = [f for f in ("sex", "race") if any(getattr(person, f) for person in people)]
    if not known or not any(person.name for person in people):
        raise unreadable(
            f"{listed([path.name])} needs a column `name` of full names, and a column `sex`, a "
            "column `race` or both."
        )
    groups: dict[tuple[str | None, str | None], dict[str, None]] = {}
    for record, person in zip(records, people, strict=True):
        if missing := [field for field in ("name", *known) if not getattr(person, field)]:
            raise unreadable(
                f"{record.place} of {listed([path.name])} has no {missing[0]}. Fill it in."
            )
        groups.setdefault((person.sex, person.race), {})[str(person.name)] = None
    found = [
        {"sex": sex, "race": race, "names": list(each)} for (sex, race), each in groups.items()
    ]
    return found, warnings
