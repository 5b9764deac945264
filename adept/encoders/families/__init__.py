"""Model families. Each module here that exposes a `Family` adds one.

No code outside this package tests an architecture's name, or patches transformers.
"""

from functools import cache

from adept.encoders.families.base import Family
from adept.registry import discover


@cache
def families() -> dict[str, Family]:
    """By the `model_type` in a model's config.json."""
    return discover(__name__, Family)
