"""Write a study's tables, figures and report beside its store."""

from functools import partial
from pathlib import Path

from simbench.analysis.latex import escaped, line, tabular
from simbench.analysis.results import Results, tables_of
from simbench.errors import InputError, suggest
from simbench.report.assembly import build_report
from simbench.report.charts import Chart, Picture
from simbench.report.content import Report, Table
from simbench.report.figure_options import FigureOptions
from simbench.report.render.data_files import write_data_files
from simbench.report.render.figures import save_charts
from simbench.report.render.folder import replacing_files
from simbench.report.render.page import PROSE, render_page


def write_report(
    results: Results,
    n_processes: int = 1,
    output: Path | None = None,
    options: FigureOptions | None = None,
) -> Report:
    """Replace the files beside the store, or else in `output`, with those of this study."""
    options = options or FigureOptions()
    if options.labels:
        results = Results(tables_of(results).with_labels(options.labels))
    tables = tables_of(results)
    labels = tables.scores.labels
    if unknown := [name for name in options.selectors or () if name not in labels.selectors]:
        raise InputError(
            f"figures.selectors names {unknown[0]}, which this study did not run. "
            + suggest(unknown[0], labels.selectors)
        )
    report, output = build_report(results), output or results.output
    assert output is not None, "Results in memory have no folder of their own."
    parts = [part for section in report.sections for part in section.parts]
    parts += [report.ademp] if report.ademp else []
    with replacing_files(output, tables.store) as folder:
        (folder / "tables").mkdir()
        for part in parts:
            if isinstance(part, Table):
                (folder / "tables" / f"{part.name}.tex").write_text(to_latex(part), "utf-8")
        (folder / "figures").mkdir()
        charts = [part for part in parts if isinstance(part, Chart | Picture)]
        meanwhile = partial(write_data_files, tables, folder)
        figures = save_charts(charts, folder / "figures", labels, options, n_processes, meanwhile)
        (folder / "report.html").write_text(render_page(report, figures), encoding="utf-8")
    return report


def to_latex(table: Table) -> str:
    """Return a table for the packages booktabs and, if it is long, longtable."""
    headings, rows = list(map(str, table.rows.columns)), table.texts()
    columns = zip(headings, *rows, strict=True)
    alignment = "".join("p{4cm}" if max(map(len, each)) > PROSE else "l" for each in columns)
    body = [list(map(escaped, row)) for row in rows]
    return tabular([line(list(map(escaped, headings)))], body, alignment, table.caption)
