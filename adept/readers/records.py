"""Reads JSON Lines and tables as records with named fields."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from adept.readers.decoding import TextFile, unreadable
from adept.readers.tables import check_width, read_rows, split_header

ENDS_SENTENCE = re.compile(r"[.!?…。][\"'’”)\]\s]*$")
TEXT_COLUMN = re.compile(r"texts?|sentences?|body|content|document", re.IGNORECASE)


def json_records(lines: Iterable[str]) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                record = json.loads(line)
                json.dumps(record, ensure_ascii=False).encode()  # fails on a lone surrogate
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict | str):
                raise unreadable(
                    f"Line {number} is not a JSON object of valid text. JSON Lines has one object "
                    'on each line, such as {"text": "..."}, and no brackets around them.'
                )
            yield record if isinstance(record, dict) else {"text": record}


def table_records(file: TextFile) -> Iterator[dict[str, Any]]:
    header, rows = split_header(read_rows(file), TEXT_COLUMN, file.warnings)
    if any(ENDS_SENTENCE.search(name) and name.count(" ") > 1 for name in header):
        raise unreadable(
            "The first row holds a sentence, not column names. Add a header row, or upload the "
            "file with the ending .txt if each line is a text."
        )
    names = [
        name if name and name not in header[:i] else f"column {i + 1}"
        for i, name in enumerate(header)
    ]
    for number, cells in rows:
        check_width(number, cells, len(names))
        yield dict(zip(names, cells, strict=False))
