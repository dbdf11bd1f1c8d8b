"""Write a study's tables, figures and report beside its store."""

import json
import re
from pathlib import Path

import pandas as pd

from simbench.analysis.results import Results, tables_of
from simbench.analysis.study_tables import PUBLIC_TABLES, StudyTables
from simbench.phrases import joined
from simbench.report.assembly import Report, build_report
from simbench.report.content import Chart, Table
from simbench.report.render.figures import save_charts
from simbench.report.render.folder import CONFIG_HEADER, replacing_files
from simbench.report.render.page import render_page

# A spreadsheet runs a cell that starts like this, unless it is a plain number.
_FORMULA = re.compile(r"(?![-+]?[\d.]+$)[-=+@\t\r]")


def write_report(results: Results, n_processes: int = 1, output: Path | None = None) -> Report:
    """Replace the files beside the store, or else in `output`, with those of this study."""
    tables, report = tables_of(results), build_report(results)
    study, output = tables.study, output or results.output
    assert output is not None, "Results in memory have no folder of their own."
    frames = {name: getattr(tables, name) for name in PUBLIC_TABLES}
    parts = [part for section in report.sections for part in section.parts]
    with replacing_files(output, tables.store) as folder:
        tables.store.save_study(study)  # The latest study is the one whose tables these are.
        for name, rows in frames.items():
            if not rows.empty:
                write_csv(rows, folder / f"{name}.csv")
        header = CONFIG_HEADER + " ".join(study.command.splitlines())
        (folder / "config.yaml").write_text(f"{header}\n{study.config}", encoding="utf-8")
        (folder / "provenance.json").write_text(_provenance(tables), encoding="utf-8")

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


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table whose text stays text in a spreadsheet: a formula gets a leading quote."""
    safe = {}
    for name in table.select_dtypes(exclude=["number", "bool"]):
        risky = [v for v in table[name].unique() if isinstance(v, str) and _FORMULA.match(v)]
        if risky:
            safe[name] = table[name].replace({value: "'" + value for value in risky})
    table.assign(**safe).to_csv(path, index=False)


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


def _provenance(tables: StudyTables) -> str:
    study = tables.study
    sources = {cell.source.name: cell.source for cell in study.cells}
    record = {
        "command": study.command,
        "versions": {name: joined(used) for name, used in tables.versions.items()},
        "root_seeds": sorted({cell.seed for cell in study.cells}),
        "data_hashes": {name: source.table for name, source in sources.items() if source.table},
        "selector_versions": {cell.selector.name: cell.selector.version for cell in study.cells},
    }
    return json.dumps(record, indent=2, ensure_ascii=False) + "\n"
