"""The report as one HTML file that needs nothing else."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from simbench.analysis.caveats import lack_of_evidence
from simbench.analysis.results import tables_of
from simbench.analysis.study_tables import StudyTables
from simbench.phrases import counted, joined
from simbench.report.assembly import Report
from simbench.report.content import Section, Table, k_in_words
from simbench.report.glossary import Glossary
from simbench.report.methods_text import methods_paragraph
from simbench.report.plots.style import styles_for
from simbench.report.references import references_of
from simbench.report.render import page_tables


@dataclass(frozen=True)
class Target:
    """What a link leads to."""

    anchor: str
    name: str


def render_page(report: Report, figures: dict[str, dict[str, Any]]) -> str:
    """Return the page. `figures` has each chart's markup and tips, by its name."""
    environment = Environment(
        loader=PackageLoader("simbench.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.tests["table"] = lambda part: isinstance(part, Table)
    tables = tables_of(report.results)
    study, labels = tables.study, tables.labels
    datasets = list(dict.fromkeys(cell.source.name for cell in study.cells))
    is_short = len(datasets) <= 2 and len(joined(datasets)) <= 60
    subject = joined(datasets) if is_short else counted(len(datasets), "dataset")
    targets, methods = _targets(report.sections), methods_paragraph(tables, report.methods)
    glossary = Glossary(tables, [term for section in report.sections for term in section.terms])
    styles = styles_for(labels.all_series)
    colours = {labels.selector_of(name): style.colour for name, style in reversed(styles.items())}
    return environment.get_template("report.html").render(
        title=study.title or f"Feature selection on {subject}",
        question=study.question or _question(tables),
        scope=_scope(tables),
        report=report,
        reading=lack_of_evidence(tables),
        has_intervals=any(tables.has(name) for name in tables.main if name.endswith("_low")),
        target=lambda each: targets.get(id(each)),
        new_terms=glossary.first_seen_in,
        selectors=[(term.label, colours[name]) for name, term in labels.selectors.items()],
        figures=figures,
        table_data=lambda table: page_tables.table_data(table, labels),
        limits=page_tables,
        methods=methods.split("\n\n"),
        references=references_of(methods),
        study=study,
        versions={name: joined(used) for name, used in tables.versions.items()},
    )


def _targets(sections: list[Section]) -> dict[int, Target]:
    """Number the sections, figures and tables. Each is known by its identity."""
    targets, counts = {}, Counter[str]()
    for number, section in enumerate(sections, 1):
        targets[id(section)] = Target(f"section-{number}", section.title)
        for part in (part for part in section.parts if not isinstance(part, str)):
            counts[kind := "Table" if isinstance(part, Table) else "Figure"] += 1
            targets[id(part)] = Target(f"{kind.lower()}-{part.name}", f"{kind} {counts[kind]}")
    return targets


def _question(tables: StudyTables) -> str:
    """For a study that states none."""
    if tables.has("recall"):
        factors = [tables.labels.of(factor) for factor in tables.design.factors]
        depends = f", and how does that depend on {joined(factors)}" if factors else ""
        return f"Which selector finds the relevant features{depends}?"
    return "Which features go with the outcome, and would other samples give the same ones?"


def _scope(tables: StudyTables) -> str:
    cells, design = tables.study.cells, tables.design
    n_controls = len({cell.selector.name for cell in cells if cell.selector.is_control})
    n_datasets = int(design.cells["series"].value_counts().max())
    replicates = max(cell.replicates for cell in cells)
    is_repeated = replicates > 1 or not tables.main["is_real"].all()
    scope = [
        *([] if tables.study.summary else [counted(n_datasets, "dataset")]),
        counted(len(tables.labels.selectors) - n_controls, "selector"),
        *([counted(n_controls, "control")] if n_controls else []),
        *([counted(replicates, "replicate")] if is_repeated else []),
        counted(tables.runs["task"].nunique(), "fit"),
    ]
    return f"{', '.join(scope)}. Findings on the top k are for {k_in_words(tables.main)}."
