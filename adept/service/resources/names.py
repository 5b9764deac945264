"""Users' names for what is stored. A name is only a label: requests give ids."""

import re
from collections.abc import Sequence

from adept.readers.layout import ROLE_OF_PART
from adept.schemas.common import LONGEST_NAME
from adept.service.context import Service
from adept.service.storage.database import N, get
from adept.service.storage.tables import ModelRow

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")


def of_files(file_names: Sequence[str]) -> str | None:
    """The default name of an upload. A file's name may follow its form part's, and a colon."""
    parts = [name.partition(":") for name in file_names]
    documents = [name for part, _, name in parts if ROLE_OF_PART.get(part) == "documents"]
    paths = documents or [
        name if part in ROLE_OF_PART else part + colon + name for part, colon, name in parts
    ]
    first = _UNPRINTABLE.sub(" ", re.split(r"[/\\]", paths[0])[-1]).strip() if paths else ""
    more = f" and {len(paths) - 1:,} more" if len(paths) > 1 else ""
    return first[: LONGEST_NAME - len(more)] + more if first.partition(".")[0] else None


def rename(service: Service, table: type[N], id: str, name: str | None) -> N:
    with service.database.write() as session:
        row = get(session, table, id, lock=True)
        setattr(row, "label" if table is ModelRow else "name", name)
    return row
