"""Build the sections that a study lists."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pkgutil import resolve_name

from simbench.analysis.caveats import caveats
from simbench.analysis.results import Results, tables_of
from simbench.report.content import Finding, Part, Priority, Section
from simbench.report.sections import FINDINGS, SECTIONS
from simbench.study.model import Node
from simbench.study.nodes import build, is_ours
from simbench.study.plugins import plugins_importable

MAX_FINDINGS = 5


@dataclass
class Report:
    """All that is said of a study, before it is drawn or printed."""

    results: Results
    sections: list[Section] = field(default_factory=list)
    #: The chief findings; None if the study does not list them.
    findings: list[str] | None = None
    #: For each of them, what shows it: a part, or else its section, if that is in the report.
    evidence: dict[str, Part | Section] = field(default_factory=dict)
    caveats: list[str] = field(default_factory=list)
    #: The names of the user's own measures and sections that failed.
    faults: list[str] = field(default_factory=list)
    #: What the sections say of their tests.
    methods: list[str] = field(default_factory=list)


def build_report(results: Results) -> Report:
    """Return the listed sections that have something to say, in their order."""
    tables = tables_of(results)
    listed = tables.study.sections
    report = Report(results, caveats=caveats(tables), faults=list(tables.scored.measure_faults))
    for place, entry in enumerate(listed, 1):
        if entry == FINDINGS:
            continue
        if isinstance(entry, str):
            section = _named_section(entry, results)
        elif is_ours(entry["_target_"]):
            section = build(entry)(results)
        else:
            section = _own_section(entry, place, report)
        if section is not None and (section.parts or section.findings):
            report.sections.append(section)
            report.caveats += section.caveats
            report.methods += section.methods
    if FINDINGS in listed:
        # A list such as [findings, my own] names no section that finds anything.
        others = (_named_section(name, results) for name in SECTIONS if name not in listed)
        has_findings = any(section.findings for section in report.sections)
        finders = report.sections if has_findings else list(filter(None, others))
        chief = _chief_findings(finders)
        report.findings = [finding.text for finding, _ in chief]
        if has_findings:
            report.evidence = {each.text: each.evidence or section for each, section in chief}
        report.methods += [sentence for section in finders for sentence in section.methods]
    return report


def _named_section(name: str, results: Results) -> Section | None:
    return resolve_name(f"simbench.report.sections.{SECTIONS[name][0]}")(results)


def _chief_findings(sections: Iterable[Section]) -> list[tuple[Finding, Section]]:
    found = [(finding, section) for section in sections for finding in section.all_findings()]
    found.sort(key=lambda each: each[0].priority)
    return [each for each in found if each[0].priority < Priority.DETAIL][:MAX_FINDINGS]


def _own_section(node: Node, place: int, report: Report) -> Section | None:
    """A fault in a user's section costs only that section."""
    from simbench.report.own_sections import as_section

    name = node["_target_"].replace(":", ".").rpartition(".")[2]
    tables = tables_of(report.results)
    try:
        with plugins_importable(tables.study.plugin_dirs):
            # It gets tables of its own, since changing ours would change the files.
            return as_section(build(node)(Results(tables.with_own_copies())), name, place)
    except (Exception, SystemExit) as error:
        report.faults.append(name)
        report.caveats.append(
            f"The section {node['_target_']} failed ({type(error).__name__}: {error}). Mend it "
            "and run the command again: no selector needs a new fit."
        )
        return None
