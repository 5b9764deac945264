"""Finds api, worker and migrations: beside adept in a checkout, inside it in a wheel."""

import importlib
from pathlib import Path
from types import ModuleType


def import_top_level(module: str) -> ModuleType:
    """Import a module such as `api.app` in either layout."""
    packaged = (Path(__file__).parent / "api").is_dir()
    return importlib.import_module(f"adept.{module}" if packaged else module)
