"""Write a study's tables, figures and report beside its store."""

from pathlib import Path

from simbench.analysis.results import Results, tables_of
from simbench.report.assembly import Report, build_report
from simbench.report.content import Chart, Table
from simbench.report.render.data_files import write_data_files
from simbench.report.render.figures import save_charts
from simbench.report.render.folder import replacing_files
from simbench.report.render.page import render_page


def write_report(results: Results, n_processes: int = 1, output: Path | None = None) -> Report:
    """Replace the files beside the store, or else in `output`, with those of this study."""
    tables, report = tables_of(results), build_report(results)
    output = output or results.output
    assert output is not None, "Results in memory have no folder of their own."
    parts = [part for section in report.sections for part in section.parts]
    with replacing_files(output, tables.store) as folder:
        write_data_files(tables, folder)
        (folder / "tables").mkdir()
        for table in (part for part in parts if isinstance(part, Table)):
            (folder / "tables" / f"{table.name}.tex").write_text(to_latex(table), encoding="utf-8")
        figures = folder / "figures"
        figures.mkdir()
        charts = [part for part in parts if isinstance(part, Chart)]
        save_charts(charts, figures, n_processes)
        pngs = {chart.name: (figures / f"{chart.name}.png").read_bytes() for chart in charts}
        page = render_page(report, pngs)
        (folder / "report.html").write_text(page, encoding="utf-8")
    return report


def to_latex(table: Table) -> str:
    """Return a table for the packages booktabs and, if it is long, longtable."""
    rows = table.rows.astype(str)
    # A row that starts with a bracket or a star would be read as an option of the \\ before it.
    style = rows.style.hide(axis="index").format(lambda text: text, escape="latex")
    style = style.format("{{{}}}", subset=rows.columns[:1], escape="latex")
    style = style.format_index(escape="latex", axis="columns")
    widths = "".join("p{4cm}" if cells.str.len().max() > 34 else "l" for _, cells in rows.items())
    environment = "longtable" if len(rows) > 45 else None
    body = style.to_latex(column_format=widths, hrules=True, environment=environment)
    return f"% {' '.join(table.caption.split())}\n{body}"
