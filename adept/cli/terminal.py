"""Where commands print: results to `out`, and progress and warnings to `notes`, on stderr."""

import json
import re
import sys
from collections.abc import Iterable
from typing import Any

from pydantic_core import to_json
from rich.console import Console, ConsoleOptions
from rich.segment import Segment

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class _PlainConsole(Console):
    """A server's text, which may come from an upload, is never markup or a terminal's codes."""

    def __init__(self, **options: Any) -> None:
        super().__init__(highlight=False, markup=False, emoji=False, **options)

    def render(self, renderable: Any, options: ConsoleOptions | None = None) -> Iterable[Segment]:
        for segment in super().render(renderable, options):
            yield (
                segment
                if segment.control
                else segment._replace(text=_CONTROL.sub("?", segment.text))
            )


out, notes = _PlainConsole(), _PlainConsole(stderr=True, soft_wrap=True)


def print_json(value: Any) -> None:
    sys.stdout.write(json.dumps(json.loads(to_json(value))) + "\n")
