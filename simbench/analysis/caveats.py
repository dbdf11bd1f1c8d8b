"""What a reader must know before trusting the numbers."""

from collections import Counter
from collections.abc import Iterator

from simbench.analysis.columns import heading_of
from simbench.analysis.promises import promise_checks
from simbench.analysis.provenance import NOT_RECORDED
from simbench.analysis.study_tables import StudyTables
from simbench.phrases import counted, joined
from simbench.study.design import Design

MAX_SHARED_ROWS = 0.65  # Just past the bootstrap's share.
MAX_TIE_BROKEN = 0.1
MAX_WARNINGS = 3  # Of each selector.
NEAR = 0.02  # A control this close to the best selector does as well.


def caveats(tables: StudyTables) -> list[str]:
    """Return the warnings for a study, the gravest first."""
    return [
        *_missing(tables),
        *_failed_measures(tables),
        *file_caveats(tables),
        *version_caveats(tables),
        *_broken_promises(tables),
        *_controls(tables),
        *_floor(tables),
        *_overlap(tables.design),
        *_reused_rows(tables),
        *_tie_breaks(tables),
        *_imputed(tables),
        *_solver_messages(tables),
    ]


def _missing(tables: StudyTables) -> Iterator[str]:
    status = tables.runs.drop_duplicates("task")["status"]
    words = {"failed": "failed", "timeout": "timed out", "skipped": "not run yet"}
    counts = [f"{(status == s).sum():,} {word}" for s, word in words.items() if (status == s).any()]
    if counts:
        yield (
            f"{(status != 'ok').sum():,} of {len(status):,} runs are missing from the summaries: "
            f"{', '.join(counts)}. The same command tries them again."
        )


def _failed_measures(tables: StudyTables) -> Iterator[str]:
    for name, reason in tables.scored.measure_faults.items():
        yield (
            f"The measure {name} failed, and is empty where it did ({reason}). Mend it and run "
            "the command again: no selector needs a new fit."
        )


def version_caveats(tables: StudyTables) -> Iterator[str]:
    latest = tables.study.versions
    if differing := [
        f"{name} {joined(used)} (this command has {latest[name]})"
        for name, used in tables.versions.items()
        if set(used) - {latest[name], NOT_RECORDED}
    ]:
        yield (
            f"The versions differ: the fits were computed with {'; '.join(differing)}. Other "
            "versions may give other results. To compute all with one, use a new output=DIR, "
            "and the same versions on every worker."
        )


def file_caveats(tables: StudyTables) -> Iterator[str]:
    yield from dict.fromkeys(each for cell in tables.study.cells for each in cell.source.caveats)


def _broken_promises(tables: StudyTables) -> Iterator[str]:
    checks = promise_checks(tables)
    for name, rows in checks[checks["is_broken"]].groupby("selector", sort=False):
        yield (
            f"{name} made more false discoveries than it promises, on "
            f"{counted(rows['dataset'].nunique(), 'dataset')}. "
            + tables.selector_trait(rows["series"].iloc[0], "if_broken")
        ).strip()


def _controls(tables: StudyTables) -> Iterator[str]:
    table = tables.main
    measure = "recall" if tables.has("recall") else next(iter(tables.metrics), "")
    if not measure:
        return
    selectors = table[~table["is_control"]].groupby("series")[measure].mean().dropna()
    controls = table[table["is_control"]].groupby("series")[measure].mean()
    for control, value in controls.items():
        matched = selectors[selectors <= value + NEAR]
        if len(matched):
            whom = "every selector" if len(matched) == len(selectors) else ", ".join(matched.index)
            cure = tables.selector_trait(str(control), "if_as_good") if measure == "recall" else ""
            yield (
                f"The control '{control}', which never sees the labels, does as well as {whom} "
                f"(mean {heading_of(measure)} {value:.2f}). {cure}"
            ).strip()


def _floor(tables: StudyTables) -> Iterator[str]:
    table = tables.main
    if tables.has("nogueira_floor"):
        at_floor = table[~table["is_control"] & (table["nogueira_low"] <= table["nogueira_floor"])]
        for dataset, rows in at_floor.groupby("dataset", sort=False):
            names = ", ".join(rows["series"].unique())
            yield f"On {dataset}, stability is no higher than with shuffled labels for {names}."


def _overlap(design: Design) -> Iterator[str]:
    for settings in dict.fromkeys(cell.resampling for cell in design.study.cells):
        if (shared := settings.scheme.shared_rows) > MAX_SHARED_ROWS:
            yield (
                f"With resampling={settings.method}, two resamples share {shared:.0%} of "
                "their rows. This overlap inflates stability, even with no signal at all; "
                "resampling=disjoint has none."
            )


def _reused_rows(tables: StudyTables) -> Iterator[str]:
    sources = (cell.source for cell in tables.study.cells if cell.source.table is None)
    for target in {
        source.generator["_target_"]: None
        for source in sources
        if source.reuses_rows and source.generator
    }:
        yield (
            f"{target} returns some of the same rows on every call, so its replicates are not "
            "independent, and their intervals hold only for those rows. Accuracy is tested on the "
            "rows outside each resample, and so needs a scheme such as resampling=subsample."
        )


def _tie_breaks(tables: StudyTables) -> Iterator[str]:
    if tables.has("by_lot"):
        table = tables.main[~tables.main["is_control"]]
        worst = table.groupby("series", sort=False)["by_lot"].max()
        if shares := [
            f"{name} ({share:.0%})" for name, share in worst[worst > MAX_TIE_BROKEN].items()
        ]:
            yield (
                "On at least one dataset, tied scores left much of the top k to a random "
                f"tie-break, for {', '.join(shares)}. See the column by_lot."
            )


def _imputed(tables: StudyTables) -> Iterator[str]:
    if tables.has("n_missing"):
        counts = tables.main.groupby("dataset", sort=False)["n_missing"].mean()
        counts = counts[counts > 0]
        shown = [f"{count:,.0f} in {dataset}" for dataset, count in counts.head(4).items()]
        if shown:
            more = f", and more in {len(counts) - 4} other datasets" if len(counts) > 4 else ""
            yield (
                "Missing cells were imputed with the median of their feature, inside each "
                f"resample. The training rows have {', '.join(shown)}{more}."
            )


def _solver_messages(tables: StudyTables) -> Iterator[str]:
    runs = tables.runs.drop_duplicates("task")
    warned = runs[(runs["status"] == "ok") & (runs["message"] != "")]
    for selector, rows in warned.groupby("selector", sort=False):
        counts = Counter(text for message in rows["message"] for text in message.split(" | "))
        for text, count in counts.most_common(MAX_WARNINGS):
            yield f"{selector} warned in {count:,} run(s): {text[:400]}"
