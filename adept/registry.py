"""Finds the methods or benchmarks of a package, so that adding one takes one file."""

import importlib
import inspect
import pkgutil
from typing import Any


def discover(package: str, base: type) -> dict[str, Any]:
    """One instance of each concrete subclass of `base` in the package's modules, by its name."""
    found = {}
    for info in pkgutil.iter_modules(importlib.import_module(package).__path__):
        module = importlib.import_module(f"{package}.{info.name}")
        for _, member in inspect.getmembers(module, inspect.isclass):
            if issubclass(member, base) and not inspect.isabstract(member):
                found[member.name] = member()  # type: ignore[attr-defined]
    return dict(sorted(found.items()))
