"""The report as one HTML file that needs nothing else."""

from base64 import b64encode

from jinja2 import Environment, PackageLoader, StrictUndefined

from simbench.analysis.caveats import caveats
from simbench.analysis.study_tables import StudyTables
from simbench.phrases import counted, joined
from simbench.report.content import Chart, Section, Table, k_in_words
from simbench.report.methods_text import methods_paragraph

MAX_TABLE_ROWS = 500


def render_page(tables: StudyTables, sections: list[Section], pngs: dict[str, bytes]) -> str:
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
        findings=[finding for section in sections for finding in section.findings],
        caveats=caveats(tables),
        sections=[section for section in sections if section.parts],
        images={name: b64encode(png).decode() for name, png in pngs.items()},
        max_rows=MAX_TABLE_ROWS,
        methods=methods_paragraph(tables),
        study=study,
    )
