"""The operator's limits on what a request may ask for."""

from adept.errors import InvalidInput
from adept.service.settings import Settings
from adept.text.wordset import ROW_FIELDS, WordSet


def check(settings: Settings, limit: str, count: int, what: str, param: str) -> None:
    """`limit` names a setting, less its `max_`."""
    most = getattr(settings, f"max_{limit}")
    if count > most:
        raise InvalidInput(
            f"too_many_{limit}",
            f"There are {count:,} {what}, and the limit is {most:,}. Give fewer, or raise "
            f"ADEPT_MAX_{limit.upper()}.",
            param,
        )


def check_words(settings: Settings, words: WordSet) -> None:
    for field in ROW_FIELDS:
        check(settings, "tuples", len(getattr(words, field)), f"rows in {field}", field)
