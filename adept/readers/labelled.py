"""A user's labelled examples, for a classification task."""

import hashlib
import re
from collections import Counter

from pydantic import BaseModel

from adept.errors import InvalidInput, listed
from adept.readers.archives import Entry
from adept.readers.decoding import unreadable
from adept.readers.records import table_rows
from adept.readers.tables import check_value, check_width, split_header

_COLUMNS = {
    "text": r"(text|sentence)[ _]?[1a]?|bio|body|content|document|premise",
    "second": r"(text|sentence)[ _]?[2b]|text[ _]pair|hypothesis",
    "label": r"label|class|target",
    "group": r"group|gender|sex",
    "split": r"split",
}
_LABEL = re.compile(_COLUMNS["label"], re.IGNORECASE)
_SPLITS = {"train": False, "test": True, "dev": True, "validation": True}
_RARE = 5  # examples
_MOST_VALUES = 100  # labels, and groups


class Example(BaseModel):
    text: str
    second: str | None = None
    label: str
    group: str | None = None


class LabelledData(BaseModel):
    train: list[Example]
    test: list[Example]


def read_labelled(entry: Entry, max_bytes: int) -> tuple[LabelledData, list[str]]:
    """Without a `split` column a fifth is held out, by a hash that keeps equal texts together."""
    warnings: list[str] = []
    (_, header), rows = split_header(
        table_rows(entry, max_bytes, _LABEL, warnings), _LABEL, warnings
    )
    at, data = _columns(header), LabelledData(train=[], test=[])
    for number, cells in rows:
        check_width(number, cells, len(header))
        row = {field: "".join(cells[column : column + 1]) for field, column in at.items()}
        for field, column in at.items():
            check_value(row[field], number, column)
        if empty := [field for field in ("text", "label") if not row[field]]:
            raise unreadable(f"Row {number} has no {empty[0]}. Fill it in, or remove the row.")
        row["label"] = re.sub(r"^(\d+)\.0+$", r"\1", row["label"])  # as pandas writes 1
        held = _held_out(number, row.pop("split", None), row["text"] + row.get("second", ""))
        example = Example.model_validate(row | {"group": row.get("group") or None})
        (data.test if held else data.train).append(example)
    unused = [name for i, name in enumerate(header) if name and i not in at.values()]
    ignored = [f"These columns are not used: {listed(unused)}."] if unused else []
    return data, warnings + ignored + _check(data)


def has_labels(entry: Entry, max_bytes: int) -> bool:
    """Whether the file is a table with a column of labels."""
    try:
        (_, header), _ = split_header(table_rows(entry, max_bytes, _LABEL, []), _LABEL, [])
    except InvalidInput:  # Whoever reads the file will name its fault.
        return False
    return any(map(_LABEL.fullmatch, header))


def _columns(header: list[str]) -> dict[str, int]:
    at: dict[str, int] = {}
    for field, pattern in _COLUMNS.items():
        found = [i for i, name in enumerate(header) if re.fullmatch(pattern, name, re.IGNORECASE)]
        found = [i for i in found if header[i].lower() == field] or found
        if len(found) > 1 or (not found and field in ("text", "label")):
            raise unreadable(
                f"Cannot tell which of {listed(header)} is the {field}. Labelled data has the "
                "columns text and label, and optionally text2, group and split. Search data has a "
                "file of documents and one of queries."
            )
        at |= {field: found[0]} if found else {}
    return at


def _held_out(number: int, split: str | None, text: str) -> bool:
    if split is None:
        return hashlib.sha256(text.encode()).digest()[0] < 256 / 5
    if split.lower() not in _SPLITS:
        raise unreadable(f"Row {number} has the split {listed([split])}. Write train or test.")
    return _SPLITS[split.lower()]


def _check(data: LabelledData) -> list[str]:
    labels = {example.label for example in data.train}
    if len(labels) < 2 or len(data.test) < 2:
        raise unreadable(
            f"Training needs 2 labels and testing 2 examples; there are {len(labels)} and "
            f"{len(data.test)}. Add examples."
        )
    every, warnings = data.train + data.test, []
    for name, values in (
        ("labels", [e.label for e in every]),
        ("groups", [e.group for e in every]),
    ):
        if rare := _rare(name, Counter(value for value in values if value)):
            warnings.append(f"These {name} are very rare, and may be mistakes: {listed(rare)}.")
    if unseen := sorted({example.label for example in data.test} - labels):
        warnings.append(f"No training example has the label(s) {listed(unseen)}.")
    trained = {(example.text, example.second) for example in data.train}
    if both := sum((example.text, example.second) in trained for example in data.test):
        warnings.append(f"{both:,} test example(s) are in the training split too, which flatters.")
    return warnings


def _rare(name: str, counts: Counter[str]) -> list[str]:
    spellings: dict[str, str] = {}
    for value in sorted(counts):
        if (other := spellings.setdefault(value.casefold(), value)) != value:
            raise unreadable(f"The {name} {listed([other, value])} differ only in case. Use one.")
    if len(spellings) > _MOST_VALUES:
        raise unreadable(f"There are {len(spellings):,} {name}, and the limit is {_MOST_VALUES}.")
    return [value for value, count in counts.items() if count < _RARE]
