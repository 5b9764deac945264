"""Model families. Each module here that exposes a `Family` adds one.

No code outside this package tests an architecture's name, or patches transformers.
"""

from functools import cache

from adept.encoders.families.base import Family
from adept.registry import discover


@cache
def families() -> dict[str, Family]:
    """By the `model_type` in a model's config.json, with the causal ones last.

    A family comes before those that are derived from it.
    """
    found = discover(__name__, Family).values()
    ordered = sorted(found, key=lambda family: (family.causal, len(type(family).__mro__)))
    return {family.name: family for family in ordered}
