"""Unicode's normal forms, in a time that grows only with the text's length."""

import re
import unicodedata
from typing import Literal

# Python sorts a run of combining marks by insertion, so 160 KB of them take six seconds.
# Two half-width letters become marks.
_LONG_RUN = re.compile(r"((?:[^\w\x00-\u02ff]|[\uff9e\uff9f]){64})")


def normalized(form: Literal["NFC", "NFKC", "NFKD"], text: str) -> str:
    """As `unicodedata.normalize`, but that marks are sorted only within runs of 64."""
    if text.isascii():
        return text
    return "".join(unicodedata.normalize(form, part) for part in _LONG_RUN.split(text))
