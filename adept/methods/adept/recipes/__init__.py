"""ADEPT's recipes. Each module or package here that exposes a `Recipe` adds one."""

from functools import cache

from adept.methods.adept.recipes.base import Recipe
from adept.registry import discover


@cache
def recipes() -> dict[str, Recipe]:
    return discover(__name__, Recipe)
