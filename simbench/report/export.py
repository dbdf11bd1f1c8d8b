"""Write a study's tables, figures and report beside its store."""

import json
import re
import warnings
from pathlib import Path

import pandas as pd

from simbench.analysis.scores import Scores
from simbench.report.content import Chart, Table
from simbench.report.folder import CONFIG_HEADER, replacing_files
from simbench.report.page import render_page
from simbench.report.plots.style import themed
from simbench.report.sections import build_sections

DPI = 160
# A spreadsheet runs a cell that starts like this, unless it is a plain number.
_FORMULA = re.compile(r"(?![-+]?[\d.]+$)[-=+@\t\r]")


def export(scores: Scores, output: Path) -> None:
    """Replace the files of `output` with those of this study."""
    study = scores.study
    tables = {name: getattr(scores, name) for name in ("runs", "summary", "datasets", "features")}
    sections = build_sections(scores)
    parts = [part for section in sections for part in section.parts]
    with replacing_files(output, scores.store) as folder:
        scores.store.save_study(study)  # The latest study is the one whose tables these are.
        for name, table in tables.items():
            if not table.empty:
                write_csv(table, folder / f"{name}.csv")
        header = CONFIG_HEADER + " ".join(study.command.splitlines())
        (folder / "config.yaml").write_text(f"{header}\n{study.config}", encoding="utf-8")
        (folder / "provenance.json").write_text(_provenance(scores), encoding="utf-8")

        (folder / "tables").mkdir()
        (folder / "figures").mkdir()
        pngs = {}
        for part in parts:
            if isinstance(part, Table):
                (folder / "tables" / f"{part.name}.tex").write_text(
                    to_latex(part), encoding="utf-8"
                )
            elif isinstance(part, Chart):
                pngs[part.name] = _save_chart(part, folder / "figures")
        page = render_page(scores, sections, pngs)
        (folder / "report.html").write_text(page, encoding="utf-8")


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
    widths = "".join("p{4cm}" if rows[name].str.len().max() > 34 else "l" for name in rows)
    environment = "longtable" if len(rows) > 45 else None
    body = style.to_latex(column_format=widths, hrules=True, environment=environment)
    return f"% {' '.join(table.caption.split())}\n{body}"


def _save_chart(chart: Chart, folder: Path) -> bytes:
    with themed(), warnings.catch_warnings():
        # A name in a script that the font lacks still stands as text in the SVG.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = chart.draw()
        if engine := figure.get_layout_engine():  # Laid out once, for both formats.
            engine.execute(figure)
            figure.set_layout_engine("none")
        figure.savefig(folder / f"{chart.name}.png", dpi=DPI)
        figure.savefig(folder / f"{chart.name}.svg", dpi=DPI, metadata={"Date": None})
    return (folder / f"{chart.name}.png").read_bytes()


def _provenance(scores: Scores) -> str:
    study = scores.study
    sources = {cell.source.name: cell.source for cell in study.cells}
    record = {
        "command": study.command,
        "versions": study.versions,
        "root_seeds": sorted({cell.seed for cell in study.cells}),
        "data_hashes": {name: source.table for name, source in sources.items() if source.table},
        "selector_versions": {cell.selector.name: cell.selector.version for cell in study.cells},
    }
    return json.dumps(record, indent=2, ensure_ascii=False) + "\n"
