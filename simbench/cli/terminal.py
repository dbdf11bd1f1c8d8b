"""Tables and the progress bar. Users' text is printed as text, never as markup."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.table import Table

LOG_SECONDS = 10  # How often progress gets a line when there is no terminal to redraw.
PIPED_WIDTH = 200


def console(*, stderr: bool = False) -> Console:
    screen = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not screen.is_terminal:
        screen.width = PIPED_WIDTH
    return screen


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_header=any(headings), show_edge=False, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*map(str, row))
    screen = console()
    screen.print(f"\n{title}", style="bold")
    screen.print(table)


@contextmanager
def progress_bar(total: int) -> Iterator[Callable[[int], None]]:
    """Show progress and the time left, and yield the function that advances it."""
    screen = console(stderr=True)
    columns = BarColumn(), TextColumn("{task.description}")
    is_live = screen.is_terminal and total > 0
    with Progress(*columns, console=screen, transient=True, disable=not is_live) as bar:
        task = bar.add_task("starting workers", total=total)
        done = 0
        logged = arrived = time.monotonic()
        first: tuple[float, int] | None = None

        def advance(n_more: int) -> None:
            nonlocal done, first, arrived
            done, now = done + n_more, time.monotonic()
            if not n_more:
                # Each line of a long wait comes twice as late as the one before.
                if now - arrived >= max(LOG_SECONDS, 0 if is_live else 2 * (logged - arrived)):
                    waited = timedelta(seconds=round(now - arrived))
                    show(f"{done / total:.0%} done; no task has ended for {waited}", now)
                return
            arrived = now
            # The pace is counted from the first result, so that starting up does not weigh on it.
            first = first or (now, done)
            text = f"{done / total:.0%} done"
            if done > first[1]:
                left = (now - first[0]) / (done - first[1]) * (total - done)
                text += f", about {timedelta(seconds=round(left))} left"
            show(text, now)

        def show(text: str, now: float) -> None:
            nonlocal logged
            bar.update(task, completed=done, description=text)
            if not is_live and now - logged >= LOG_SECONDS:
                logged = now
                screen.print(text)

        yield advance
