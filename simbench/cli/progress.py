"""The progress bar, or its lines in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.progress import BarColumn, Progress, TextColumn

from simbench.cli.terminal import console
from simbench.execution.pace import Pace
from simbench.execution.work import WorkItem
from simbench.store.records import WorkResult

LOG_SECONDS = 10  # How often progress gets a line when there is no terminal to redraw.


@contextmanager
def progress_bar(items: list[WorkItem]) -> Iterator[Callable[[list[WorkResult]], None]]:
    """Show progress and the time left, and yield the function that advances it."""
    screen, total, pace = console(stderr=True), len(items), Pace(items)
    columns = BarColumn(), TextColumn("{task.description}")
    is_live = screen.is_terminal and total > 0
    # No thread redraws it, since workers are forked only from a process without threads.
    with Progress(
        *columns, console=screen, auto_refresh=False, transient=True, disable=not is_live
    ) as bar:
        task = bar.add_task("starting workers", total=total)
        done = 0
        logged = arrived = time.monotonic()

        def advance(results: list[WorkResult]) -> None:
            nonlocal done, arrived
            done, now = done + len(results), time.monotonic()
            if not results:
                # Each line of a long wait comes twice as late as the one before.
                if now - arrived >= max(LOG_SECONDS, 0 if is_live else 2 * (logged - arrived)):
                    waited = timedelta(seconds=round(now - arrived))
                    show(f"{done / total:.0%} done; no task has ended for {waited}", now)
                return
            arrived = now
            pace.note(results, now)
            text = f"{done / total:.0%} done"
            if (left := pace.seconds_left(now)) is not None:
                text += f", about {timedelta(seconds=round(left))} left"
            show(text, now)

        def show(text: str, now: float) -> None:
            nonlocal logged
            bar.update(task, completed=done, description=text, refresh=True)
            if not is_live and now - logged >= LOG_SECONDS:
                logged = now
                screen.print(text)

        yield advance
