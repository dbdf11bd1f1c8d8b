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
from multiprocessing.process import BaseProcess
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
Saver = Callable[[Chart | Picture], None]


def save_charts(
    charts: Figures,
    folder: Path,
    labels: Labels,
    options: FigureOptions,
    n_processes: int,
    meanwhile: Callable[[], None],
) -> dict[str, dict[str, Any]]:
    """Save each chart, and return by its name what the page needs of it.

    After a quick study, drawing is most of the wait. So helpers share it, during `meanwhile`.
    """
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        save = partial(_save, folder, Path(scratch), labels, options)
        helpers = _start_helpers(save, charts, Path(scratch), n_processes)
        try:
            meanwhile()
            for helper in helpers:
                helper.join()
        finally:
            for helper in helpers:
                helper.kill()
                helper.join()
        if not helpers or any(helper.exitcode for helper in helpers):
            for chart in charts:
                save(chart)
        return {c.name: json.loads(Path(scratch, c.name).read_bytes()) for c in charts}


def _start_helpers(save: Saver, charts: Figures, scratch: Path, n: int) -> list[BaseProcess]:
    """Return none unless this process can be forked safely."""
    if n < 2 or sys.platform != "linux" or threading.active_count() > 1:
        return []
    largest_first = sorted(charts, key=lambda c: -len(c.panels) if isinstance(c, Chart) else 0)
    process = partial(multiprocessing.get_context("fork").Process, target=_try_saving, daemon=True)
    helpers: list[BaseProcess] = [process(args=(save, largest_first, scratch)) for _ in charts[:n]]
    with warnings.catch_warnings():
        # The threads that it counts are those of BLAS, which the helpers do not wait on.
        warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning)
        for helper in helpers:
            helper.start()
    return helpers


def _try_saving(save: Saver, charts: Figures, scratch: Path) -> None:
    """Fail in silence: the parent then draws the charts itself, and meets the error there."""
    parent = multiprocessing.parent_process()
    with suppress(BaseException):
        for chart in charts:
            if parent is not None and parent.is_alive() and _is_first_at(scratch / chart.name):
                save(chart)
        return
    sys.exit(1)


def _is_first_at(path: Path) -> bool:
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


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
