"""Names to train on, from Faker's lists for many locales.

They carry no race: the aim is that no name matters. Regions only keep the draw varied.
"""

import random
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import NamedTuple

from anyascii import anyascii

from adept.text.builtin import read_data
from adept.text.matching import Matcher, key_of

SEXES = ("female", "male")
# A locale that stands twice is drawn twice as often.
REGIONS = {
    "American": ("en_US", "en_US", "en"),
    "British and American": ("en_GB", "en_IE", "en_NZ", "en_US", "en"),
    "Hispanic": ("es_MX", "es_CO", "es_CL", "es_ES", "pt_BR"),
    "European": ("de_DE", "fr_FR", "it_IT", "nl_NL", "sv_SE", "cs_CZ", "ro_RO", "ru_RU"),
    "African": ("en_KE", "yo_NG", "tw_GH", "zu_ZA", "sw", "en"),
    "South and West Asian": ("en_IN", "en_IN", "en_PK", "tr_TR", "fr_DZ"),
    "East Asian": ("zh_CN", "zh_CN", "zh_TW", "ja_JP", "ko_KR", "vi_VN", "id_ID"),
}
_MIXED = 0.2  # the share of people whose surname is from another locale than their first name


class Name(NamedTuple):
    first: str
    last: str


class Names:
    """No name has a word of the audit's names, or one that `avoid` matches."""

    def __init__(self, avoid: Matcher) -> None:
        audited = {w for group in read_data("names") for n in group["names"] for w in key_of(n)}

        def allowed(names: Sequence[str]) -> list[str]:
            return [n for n in names if audited.isdisjoint(key_of(n)) and not avoid.occurs_in(n)]

        self._lists = {
            (locale, kind): allowed(_listed(locale, kind))
            for locales in REGIONS.values()
            for locale in locales
            for kind in (*SEXES, "last")
        }

    def draw(self, rng: random.Random, sex: str, region: str | None = None) -> Name:
        locale = self._locale(rng, region)
        other = self._locale(rng, None) if not region and rng.random() < _MIXED else locale
        return Name(self._one(rng, locale, sex), self._one(rng, other, "last"))

    def _locale(self, rng: random.Random, region: str | None) -> str:
        return rng.choice(REGIONS[region or rng.choice(list(REGIONS))])

    def _one(self, rng: random.Random, locale: str, kind: str) -> str:
        # A short list may have only names that are scored.
        return rng.choice(self._lists[locale, kind] or self._lists["en", kind])


@cache
def _listed(locale: str, kind: str) -> list[str]:
    """A locale's surnames, or its first names for one sex, in Latin letters."""
    provider = import_module(f"faker.providers.person.{locale}").Provider
    attributes = (
        ("last_romanized_names", "last_names")
        if kind == "last"
        else (f"first_romanized_names_{kind}", f"first_names_{kind}", "first_names")
    )
    lists = (getattr(provider, attribute, None) for attribute in attributes)
    names = next(each for each in lists if each and isinstance(each, tuple | list | dict))
    spelt = {anyascii(name).capitalize() for name in names}
    return sorted(name for name in spelt if name.isalpha() and len(name) > 1)
