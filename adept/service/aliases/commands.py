"""The commands that a refusal gives for the evidence that it lacks."""

import json
import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy.orm import Session

from adept.schemas.aliases import AuditRule
from adept.service.resources import reruns


def evaluate(
    session: Session, model_id: str, runs: Iterable[tuple[str, Mapping[str, Any]]] = ()
) -> str:
    """`runs` are benchmarks with their options, as scores show them. By default, the usual ones."""
    entries = dict.fromkeys(_entry(session, name, options) for name, options in runs)
    flags = [part for entry in entries for part in ("--benchmark", entry)]
    return shlex.join(["adept", "evaluate", "--model", model_id, *flags])


def audit(model_id: str, rule: AuditRule) -> str:
    flags = ["--dataset", rule.dataset] if rule.dataset else []
    for name, value in rule.model_dump(
        exclude_defaults=True, exclude={"dataset", "own_names"}
    ).items():
        for each in value if isinstance(value, list) else [value]:
            flags += [f"--{name.removesuffix('s')}", str(each)]
    flags += ["--names", "names.csv"] if rule.own_names else []
    return shlex.join(["adept", "audit", "--model", model_id, *flags])


def _entry(session: Session, name: str, options: Mapping[str, Any]) -> str:
    pairs = []
    for option, value in reruns.options_to_send(session, name, options).items():
        text = value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
        pairs.append(f"{option}={text}")
    return f"{name}:{','.join(pairs)}" if pairs else name
