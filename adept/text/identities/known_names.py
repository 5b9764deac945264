"""Given names and surnames of some eighty locales, from Faker's lists.

They are only evidence: a plain header is found whether or not its name is listed.
"""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from itertools import chain
from pkgutil import iter_modules

from adept.text.lexicon import first_names, folded, is_ordinary, listed
from adept.text.matching import key_of

_PROVIDERS = "faker.providers.person"


def is_given_name(word: str) -> bool:
    word = folded(word.partition("-")[0])
    return word in first_names() or word in _names("first_")


def is_surname(word: str) -> bool:
    word = folded(word.rpartition("-")[2])
    return word in listed("name_words") or word in _names("last_")


def is_english(word: str) -> bool:
    """As `is_ordinary`, with Faker's English words too, apart from those that are names."""
    plain = folded(word)
    listed_word = not _english_words().isdisjoint((plain, plain.removesuffix("s")))
    return is_ordinary(word) or (listed_word and not (is_given_name(word) or is_surname(word)))


def usual_sex(given: str) -> str | None:
    """The sex that a given name is listed for, if it is listed for only one."""
    word = folded(given)
    sexes = [sex for sex in ("female", "male") if word in _names(f"first_names_{sex}")]
    return first_names().get(word) or (sexes[0] if len(sexes) == 1 else None)


@cache
def _english_words() -> frozenset[str]:
    lorem = import_module("faker.providers.lorem.en_US").Provider
    jobs = import_module("faker.providers.job.en_US").Provider.jobs
    words = [*lorem.word_list, *jobs, *chain.from_iterable(lorem.parts_of_speech.values())]
    return frozenset(key_of(" ".join(words)))


@cache
def _names(prefix: str) -> frozenset[str]:
    return frozenset(map(folded, set(_listed_under(prefix))))


def _listed_under(prefix: str) -> Iterator[str]:
    for locale in iter_modules(import_module(_PROVIDERS).__path__):
        provider = import_module(f"{_PROVIDERS}.{locale.name}").Provider
        for attribute, names in vars(provider).items():
            if attribute.startswith(prefix) and isinstance(names, tuple | list | dict):
                yield from (name for name in names if isinstance(name, str))
