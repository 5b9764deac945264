"""Debiasing methods. Each module or package here that exposes a `Method` adds one."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from pydantic import ValidationError

from adept.errors import InvalidInput, invalid, listed
from adept.methods.base import Method, Params
from adept.registry import discover


@cache
def methods() -> dict[str, Method[Any]]:
    return discover(__name__, Method)


def choose_method(name: str, params: Mapping[str, Any]) -> tuple[Method[Any], Params]:
    """The method with its parameters, checked."""
    if name not in methods():
        raise InvalidInput(
            "unknown_method",
            f"There is no method {listed([name])}. Choose one of: {listed(methods())}.",
            "method",
        )
    method = methods()[name]
    try:
        parsed: Params = method.params.model_validate(params)
    except ValidationError as error:
        raise invalid(error.errors(), "params") from error
    return method, parsed
