"""Draw charts into PNG and SVG files."""

import multiprocessing
import sys
import threading
import warnings
from contextlib import suppress
from pathlib import Path

from simbench.report.content import Chart
from simbench.report.plots.style import themed

DPI = 160


def save_charts(charts: list[Chart], folder: Path, n_processes: int) -> None:
    """Save each chart, sharing the work where a process can be forked safely.

    After a quick study, drawing is most of the wait.
    """
    if n_processes > 1 and sys.platform == "linux" and threading.active_count() == 1:
        context, n_processes = multiprocessing.get_context("fork"), min(n_processes, len(charts))
        helpers = [
            context.Process(target=_try_saving, args=(charts[n::n_processes], folder), daemon=True)
            for n in range(n_processes)
        ]
        with warnings.catch_warnings():
            # The threads that it counts are those of BLAS, which the helpers do not wait on.
            warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning)
            for helper in helpers:
                helper.start()
        for helper in helpers:
            helper.join()
        if not any(helper.exitcode for helper in helpers):
            return
    for chart in charts:
        _save(chart, folder)


def _try_saving(charts: list[Chart], folder: Path) -> None:
    """Fail in silence: the parent then draws the charts itself, and meets the error there."""
    parent = multiprocessing.parent_process()
    with suppress(BaseException):
        for chart in charts:
            if parent is not None and parent.is_alive():
                _save(chart, folder)
        return
    sys.exit(1)


def _save(chart: Chart, folder: Path) -> None:
    with themed(), warnings.catch_warnings():
        # A name in a script that the font lacks still stands as text in the SVG.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = chart.draw()
        if engine := figure.get_layout_engine():
            # Laid out once for both formats. With any engine set, each save draws twice.
            engine.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(folder / f"{chart.name}.png", dpi=DPI)
        figure.savefig(folder / f"{chart.name}.svg", dpi=DPI, metadata={"Date": None})
