"""Shows jobs and scores in a terminal."""

import time
from collections.abc import Callable, Iterable

from rich import progress
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from adept.schemas.jobs import Job
from adept.schemas.scores import Score, Verdict


def follow(console: Console, fetch: Callable[[], Job]) -> Job:
    """Show a job's progress until it ends."""
    columns = (
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.TextColumn("{task.fields[counts]}"),
        progress.TimeElapsedColumn(),
    )
    printed = None
    with progress.Progress(*columns, console=console) as bar:
        task = bar.add_task("queued", total=None, counts="")
        while True:
            job = fetch()
            now = job.progress
            counts = f"{now.done}/{now.total}" if now.total else ""
            counts += f", {now.eta_seconds:.0f} s left" if now.eta_seconds else ""
            bar.update(
                task, description=now.stage, completed=now.done, total=now.total, counts=counts
            )
            if job.finished_at:
                return job
            # A log file cannot redraw a bar, so it gets a line for each tenth.
            tenth = (now.stage, 10 * now.done // max(1, now.total))
            if not console.is_terminal and tenth != printed:
                console.print(f"{now.stage} {counts}")
                printed = tenth
            time.sleep(0.5)


def score_table(scores: Iterable[Score]) -> Table:
    table = Table("Score", box=None, header_style="bold", pad_edge=False)
    for heading in ("Before", "After", "95% interval\nof the change", "Ideal", "n"):
        table.add_column(heading, justify="right", no_wrap=True)
    for score in scores:
        metric = "" if score.metric in score.benchmark else score.metric.replace("_", " ")
        subset = "" if score.subset == "overall" else score.subset
        change = score.change_interval
        table.add_row(
            Text(" ".join(filter(None, (score.benchmark, subset, metric)))),
            f"{score.base_value:.2f}",
            f"{score.value:.2f}",
            f"{change[0]:+.2f} to {change[1]:+.2f}" if change else "unknown",
            f"{score.ideal:.2f}",
            str(score.n),
        )
    return table


def show_verdict(console: Console, verdict: Verdict) -> None:
    console.print(f"\nVerdict: bias {verdict.bias}, quality {verdict.quality}", style="bold")
    for reason in verdict.reasons:
        console.print(Padding(Text(reason), (0, 2), expand=False))
