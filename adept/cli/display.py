"""What commands print: results to `out`, and progress and warnings to `notes`, on stderr."""

import json
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from pydantic_core import to_json
from rich import progress
from rich.console import Console, ConsoleOptions
from rich.segment import Segment
from rich.table import Column, Table
from rich.text import Text

from adept.client import Client
from adept.progress import duration
from adept.schemas.comparisons import Compared, ComparedScore, Comparison, Scored
from adept.schemas.decisions import Decision, Verdict
from adept.schemas.jobs import Job
from adept.schemas.scores import Score, Scores, tally

_FALLING = "Meant to fall, and not in the verdict"
_MOST_REASONS = 4
_NARROWEST = 11  # characters that are kept for the columns of a list that wrap
_METHODS_ACROSS = 3  # which is what 80 columns hold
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


def follow(console: Console, client: Client, id: str) -> Job:
    with following(console, client) as update:
        return client.wait(id, progress=update)


@contextmanager
def following(console: Console, client: Client) -> Iterator[Callable[[Job], None]]:
    """Gives what shows the progress of the job that the block waits for. Ctrl-C cancels it."""
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.fields[counts]}"),
        progress.TimeElapsedColumn(),
    )
    printed: set[object] = set()
    id, start = None, time.monotonic()

    def update(job: Job) -> None:
        nonlocal id
        now, is_first, id = job.progress, not printed, job.id
        if is_first:
            console.print(f"Started {id}")
        counts = f"{now.done}/{now.total}" if now.total else ""
        if job.queue_position:
            counts = f"at place {job.queue_position}"
        elif now.overall_eta_seconds:
            counts += f" (about {duration(now.overall_eta_seconds)} left in all)"
        bar.update(task, description=now.stage, completed=now.done, total=now.total, counts=counts)
        # A log file cannot redraw a bar, so it gets a line for each stage and each minute.
        moment = (now.stage, (time.monotonic() - start) // 60)
        if not console.is_terminal and moment not in printed:
            console.print(f"{now.stage} {counts}")
        # Those from submission, such as a reranker's cost, and that no worker is alive.
        if job.status == "queued" or is_first:
            show_warnings(console, [each for each in job.warnings if each not in printed])
            printed.update(job.warnings)
        printed.add(moment)

    with progress.Progress(*columns, console=console, transient=True) as bar:
        task = bar.add_task("queued", total=None, counts="")
        try:
            yield update
        except KeyboardInterrupt:
            if id:
                console.print(f"The job was {client.cancel(id).status}.")
            raise


def when(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def table(words: Sequence[str], figures: Sequence[str] = ()) -> Table:
    """Its columns of words wrap, so that no figure has to."""
    columns = [Column(name, overflow="fold") for name in words]
    columns += [Column(name, justify="right", no_wrap=True) for name in figures]
    return Table(*columns, box=None, header_style="bold", pad_edge=False)


def show_list(
    console: Console,
    headings: Sequence[str],
    rows: Sequence[Sequence[str]],
    first_step: str = "adept debias",
) -> None:
    """The first column is never wrapped, so that an id can be copied."""
    if not rows:
        console.print(f"There are none yet. Start with `{first_step}`.")
        return
    filled = [at for at in range(len(headings)) if any(row[at] for row in rows)]
    listing = table([headings[at] for at in filled])
    room = console.width - _NARROWEST
    for at, column in zip(filled, listing.columns, strict=True):
        room -= max(len(row[at]) for row in rows) + 2
        column.no_wrap = at == 0 or room >= 0
    for row in rows:
        listing.add_row(*(Text(row[at]) for at in filled))
    console.print(listing)


def show_points(console: Console, points: Iterable[str]) -> None:
    listing = Table.grid(Column(no_wrap=True), Column(overflow="fold"))
    for point in points:
        listing.add_row("- ", Text(point))
    console.print(listing)


def show_warnings(console: Console, warnings: Iterable[str]) -> None:
    for warning in warnings:
        console.print(f"Warning: {warning}")


def show_job(console: Console, job: Job, *, full: bool = False) -> None:
    if job.result:
        _show_comparison(console, job.result, full=full)
    now = job.progress
    stage = f", {now.stage} {now.done}/{now.total}" if job.status == "running" else ""
    device = f", on {job.device}" if job.device else ""
    console.print(f"{job.id}: {job.status}{stage}{device}")
    if job.model_id:
        console.print(f"Model: {job.model_id}")
    if job.audit_id:
        console.print(f"Audit: {job.audit_id}")
    if job.error:
        console.print(f"Error: {job.error.message}", style="bold")
    show_warnings(console, job.warnings)


def _show_comparison(console: Console, result: Comparison, *, full: bool) -> None:
    if result.reason:
        console.print(f"{result.reason}\n", style="bold")
    for row in result.rows:
        console.print(f"{row.method}: {_outcome(row)}")
        for run in row.runs:
            console.print(f"  seed {run.seed}: {_outcome(run)}")
    if not full:
        console.print("\nAdd --full for every score.\n")
        return
    for start in range(0, len(result.rows), _METHODS_ACROSS):
        console.print("", _compared(result.rows[start : start + _METHODS_ACROSS]))
    if any(score.spread is not None for row in result.rows for score in row.scores()):
        console.print("A method's figure is its mean over the seeds ± their standard deviation.")
    console.print()


def _compared(rows: Sequence[Compared]) -> Table:
    """A row for each score, since a terminal has more lines than columns."""
    columns = [{score.key(): score for score in row.scores()} for row in rows]
    found = table(["Score"], ["base", *(row.method for row in rows)])
    for key, score in {key: score for column in columns for key, score in column.items()}.items():
        figures = (_figure(column[key]) if key in column else "" for column in columns)
        found.add_row(Text(score.title()), f"{score.base_value:.3g}", *figures)
    found.add_row("seconds", "", *("" if r.seconds is None else f"{r.seconds:.0f}" for r in rows))
    if any(row.audit_status for row in rows):
        found.add_row("audit", "", *(row.audit_status or "" for row in rows))
    return found


def _figure(score: ComparedScore) -> str:
    return f"{score.value:.3g}" + ("" if score.spread is None else f" ± {score.spread:.1g}")


def _outcome(scored: Scored) -> str:
    ended = scored.verdict or scored.error or scored.skipped
    return f"{scored.summary() if ended else 'not scored yet'} ({scored.model_id or 'no model'})"


def show_scores(console: Console, scores: Scores, *, full: bool = False) -> None:
    """The verdict and what stands against it. Without one, the scores are the answer."""
    if scores.verdict:
        _show_verdict(console, scores.verdict, scores.scores, full=full)
    if not scores.scores:
        console.print("It has no scores. Run `adept evaluate`.")
    elif full or not scores.verdict:
        console.print(_scores_table(scores))
    for each in scores.skipped:
        console.print(f"Skipped {each.benchmark}: {each.reason}")
    if scores.other_settings:
        console.print(scores.other_settings.caution())
    if scores.base_model_id or scores.decision.passed:
        console.print()
        show_decision(console, scores.decision, said=scores.verdict is not None)
    if scores.verdict and not full:
        console.print("Add --full for every score.")


def _show_verdict(
    console: Console, verdict: Verdict, scores: Sequence[Score], *, full: bool = False
) -> None:
    console.print(f"Verdict: {verdict.summary()}", style="bold")
    console.print(*tally(verdict, scores), sep="\n")
    against = verdict.doubts()
    found = against + [each for each in verdict.findings if each not in against]
    shown = found if full else against[:_MOST_REASONS]
    show_points(console, (each.reason for each in shown))
    if full:
        console.print()
    elif len(against) > len(shown):
        console.print(f"- and {len(against) - len(shown)} more.")


def _scores_table(scores: Scores) -> Table:
    """The rows that the verdict reads, those meant to fall, and any with other settings."""
    paired = ["Before", "After", "95% interval\nof the change", "Ideal", "n", "Seen"]
    alone = ["Value", "95% interval", "Ideal", "n"]
    found = table(["Score"], paired if scores.base_model_id else alone)
    parts: dict[str, list[Score]] = {"": [], _FALLING: []}
    for score in (score for score in scores.scores if score.section):
        heading = _FALLING if score.section == "meant to fall" else ""
        if (other := score.other_settings) and other != scores.other_settings:
            heading = f"With {other.summary()}, and not in the verdict"
        parts.setdefault(heading, []).append(score)
    for heading, rows in parts.items():
        if heading and rows:
            found.add_row(Text(heading), style="bold")
        for row in rows:
            _, *cells = row.cells()
            if not scores.base_model_id:
                _, after, _, ideal, n, _ = cells
                interval = "{:.4g} to {:.4g}".format(*row.interval) if row.interval else "unknown"
                cells = [after, interval, ideal, n]
            # The heading gives the settings, which the row's own title would repeat.
            found.add_row(Text(Score.title(row)), *cells)
    return found


def show_decision(console: Console, decision: Decision, *, said: bool = False) -> None:
    """`said` means that the verdict's reasons stand just above."""
    console.print(f"{decision.model_id} {decision.summary()}.", style="bold", soft_wrap=True)
    for each in decision.unmet:
        if not (said and each.condition == "verdict" and each.lack in ("failed", "insufficient")):
            console.print(f"- {each}", soft_wrap=True)
    if decision.next_step:
        console.print(f"Next: {decision.next_step.text}")
