"""Draw charts into files, and into what the page shows."""

import json
import multiprocessing
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from simbench.analysis.labels import Labels
from simbench.report.charts import Chart, Picture
from simbench.report.figure_options import FigureOptions
from simbench.report.plots.panels import Drawing, draw_chart
from simbench.report.plots.style import themed
from simbench.report.render.inline_svg import as_svg, for_page

PAGE_DPI, PRINT_DPI = 160, 300
Figures = Sequence[Chart | Picture]


def save_charts(
    charts: Figures, folder: Path, labels: Labels, options: FigureOptions, n_processes: int
) -> dict[str, dict[str, Any]]:
    """Save each chart, and return by its name what the page needs of it."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        _share(partial(_save, folder, Path(scratch), labels, options), charts, n_processes)
        return {c.name: json.loads(Path(scratch, c.name).read_bytes()) for c in charts}


def _share(save: Callable[[Chart | Picture], None], charts: Figures, n_processes: int) -> None:
    """Share the work where a process can be forked safely.

    After a quick study, drawing is most of the wait.
    """
    if n_processes > 1 and sys.platform == "linux" and threading.active_count() == 1:
        context, n_processes = multiprocessing.get_context("fork"), min(n_processes, len(charts))
        helpers = [
            context.Process(target=_try_saving, args=(save, charts[n::n_processes]), daemon=True)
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
        save(chart)


def _try_saving(save: Callable[[Chart | Picture], None], charts: Figures) -> None:
    """Fail in silence: the parent then draws the charts itself, and meets the error there."""
    parent = multiprocessing.parent_process()
    with suppress(BaseException):
        for chart in charts:
            if parent is not None and parent.is_alive():
                save(chart)
        return
    sys.exit(1)


def _save(
    folder: Path, scratch: Path, labels: Labels, options: FigureOptions, chart: Chart | Picture
) -> None:
    """The page always shows the whole study, since its text speaks of all of it."""
    with warnings.catch_warnings():
        # A name in a script that the font lacks still stands as text in the SVG.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        with themed(FigureOptions.font_size):
            drawing = _laid_out(chart, labels, FigureOptions())
            assert drawing is not None, "Every chart has something to show."
            svg = as_svg(drawing, labels, PAGE_DPI)
            shown = for_page(svg, drawing, labels, chart.name)
            (scratch / chart.name).write_text(json.dumps(shown), encoding="utf-8")
        with themed(options.font_size):
            dpi = PAGE_DPI if options == FigureOptions() else PRINT_DPI
            if dpi != PAGE_DPI and isinstance(chart, Chart):
                drawing = _laid_out(chart, labels, options)
            if drawing is None:  # None of the chosen selectors is in it.
                return
            for extension in options.format:
                path = folder / f"{chart.name}.{extension}"
                if extension == "svg":
                    path.write_text(
                        svg if dpi == PAGE_DPI else as_svg(drawing, labels, dpi), "utf-8"
                    )
                else:
                    undated = {"CreationDate": None} if extension == "pdf" else None
                    drawing.figure.savefig(path, dpi=dpi, metadata=undated)


def _laid_out(chart: Chart | Picture, labels: Labels, options: FigureOptions) -> Drawing | None:
    """Lay it out once for all formats. With any engine set, each save draws twice."""
    drawing: Drawing | None = (
        Drawing(chart.figure, [], {})
        if isinstance(chart, Picture)
        else draw_chart(chart, labels, options)
    )
    if drawing and (engine := drawing.figure.get_layout_engine()):
        engine.execute(drawing.figure)
        drawing.figure.set_layout_engine(None)
    return drawing
