"""Tables in the terminal. Users' text is printed as text, never as markup."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

PIPED_WIDTH = 200

#: A line, or the title, the headings and the rows of a table.
Printable = str | tuple[str, list[str], list[list[str]]]


def console(*, stderr: bool = False) -> Console:
    """Return a console that interprets no markup, and that is wide if it is a pipe."""
    terminal = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not terminal.is_terminal:
        terminal.width = PIPED_WIDTH
    return terminal


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table under a bold title. Empty headings are left out."""
    table = Table(box=box.SIMPLE_HEAD, show_header=any(headings), show_edge=False, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*map(str, row))
    terminal = console()
    terminal.print(f"\n{title}", style="bold")
    terminal.print(table)


def print_all(parts: Iterable[Printable]) -> None:
    """Print lines and tables, in order."""
    for part in parts:
        if isinstance(part, str):
            print(part, flush=True)
        else:
            print_table(*part)
