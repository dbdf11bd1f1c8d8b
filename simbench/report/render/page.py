"""The report as one HTML file that needs nothing else."""

from base64 import b64encode

from jinja2 import Environment, PackageLoader, StrictUndefined

from simbench.analysis.results import tables_of
from simbench.phrases import counted, joined
from simbench.report.assembly import Report
from simbench.report.content import Chart, Table, k_in_words
from simbench.report.methods_text import methods_paragraph

MAX_TABLE_ROWS = 500


def render_page(report: Report, pngs: dict[str, bytes]) -> str:
    """Return the page, with each chart's PNG inside it."""
    environment = Environment(
        loader=PackageLoader("simbench.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["chart"] = lambda part: isinstance(part, Chart)
    environment.tests["table"] = lambda part: isinstance(part, Table)
    tables = tables_of(report.results)
    study = tables.study
    datasets = list(dict.fromkeys(cell.source.name for cell in study.cells))
    subject = joined(datasets) if len(datasets) <= 2 else counted(len(datasets), "dataset")
    scope = [
        counted(len(datasets), "dataset"),
        counted(len(tables.design.series), "selector"),
        counted(max(cell.replicates for cell in study.cells), "replicate"),
        counted(tables.runs["task"].nunique(), "fit"),
        f"findings at {k_in_words(tables.main)}",
    ]
    return environment.get_template("report.html").render(
        title=study.title or f"Feature selection on {subject}",
        scope=", ".join(scope),
        findings=report.findings,
        caveats=report.caveats,
        sections=[section for section in report.sections if section.parts],
        images={name: b64encode(png).decode() for name, png in pngs.items()},
        max_rows=MAX_TABLE_ROWS,
        methods=methods_paragraph(tables, report.methods),
        study=study,
        versions={name: joined(used) for name, used in tables.versions.items()},
    )
