"""What a reader must know before trusting the numbers."""

from collections import Counter
from collections.abc import Iterator

from simbench.analysis.labels import listed
from simbench.analysis.provenance import NOT_RECORDED
from simbench.analysis.study_tables import StudyTables
from simbench.phrases import joined
from simbench.preprocessing.columns import IMPUTATION
from simbench.stats.estimate import MIN_REPLICATES

MAX_SHARED_ROWS = 0.65  # Just past the bootstrap's share.
MAX_TIE_BROKEN = 0.1
MAX_WARNINGS = 3  # Of each selector.


def caveats(tables: StudyTables) -> list[str]:
    """Return the warnings for a study, the gravest first. Each names its datasets and its cure.

    What a study is made to show, such as a broken promise, is a finding and not a warning.
    Nor is anything that one of its sections explains.
    """
    return [
        *_missing(tables),
        *_failed_measures(tables),
        *file_caveats(tables),
        *version_caveats(tables),
        *([] if "features" in tables.study.sections else stability_at_chance(tables)),
        *_overlap(tables),
        *_reused_rows(tables),
        *_tie_breaks(tables),
        *([] if "data" in tables.study.sections else imputed(tables)),
        *_solver_messages(tables),
    ]


def _missing(tables: StudyTables) -> Iterator[str]:
    runs = tables.runs.drop_duplicates("task")
    status = runs["status"]
    words = {"failed": "failed", "timeout": "timed out", "skipped": "not run yet"}
    counts = [f"{(status == s).sum():,} {word}" for s, word in words.items() if (status == s).any()]
    if counts:
        yield (
            f"{(status != 'ok').sum():,} of {len(status):,} runs are missing from the summaries: "
            f"{', '.join(counts)}. They are on {listed(runs['dataset'][status != 'ok'])}. The same "
            "command tries them again."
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


def stability_at_chance(tables: StudyTables) -> Iterator[str]:
    table = tables.main
    if tables.has("nogueira_floor"):
        at_floor = table[~table["is_control"] & (table["nogueira_low"] <= table["nogueira_floor"])]
        for dataset, rows in at_floor.groupby("dataset", sort=False):
            yield (
                f"On {dataset}, the stability of "
                f"{joined(tables.labels.of_series(rows['series'].unique()))} "
                "is not shown to be above chance. Do not rely on those features: try a smaller k "
                "or another selector, or add samples."
            )


def _overlap(tables: StudyTables) -> Iterator[str]:
    cells = tables.study.cells
    if any(cell.resampling.method == "fresh" for cell in cells):  # The study measures this bias.
        return
    for settings in dict.fromkeys(cell.resampling for cell in cells):
        if (shared := settings.scheme.shared_rows) > MAX_SHARED_ROWS:
            datasets = listed(cell.source.name for cell in cells if cell.resampling == settings)
            yield (
                f"With resampling={settings.method}, two resamples of {datasets} share "
                f"{shared:.0%} of their rows. This overlap inflates stability, even with no signal "
                "at all; resampling=disjoint has none."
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


def tie_breaks(tables: StudyTables) -> Iterator[tuple[str, str]]:
    """Yield each selector whose ties decided much: a sentence, and its own reason if any."""
    if not tables.has("by_lot"):
        return
    table = tables.main[~tables.main["is_control"] & (tables.main["by_lot"] > MAX_TIE_BROKEN)]
    for name, rows in table.sort_values("by_lot", ascending=False).groupby("selector", sort=False):
        sentence = (
            f"{tables.labels.series(name)} gave many features the same score, so a random "
            f"tie-break decided up to {rows['by_lot'].max():.0%} of its top k, on "
            f"{listed(rows['dataset'])}."
        )
        yield sentence, tables.selector_trait(rows["series"].iloc[0], "_if_tied")


def _tie_breaks(tables: StudyTables) -> Iterator[str]:
    for sentence, reason in tie_breaks(tables):
        if not (reason and "overview" in tables.study.sections):
            yield f"{sentence} Set a smaller k, or use a selector with finer scores."


def lack_of_evidence(tables: StudyTables) -> str:
    """Say, once, if a simulation has too few replicates for any verdict."""
    counts = [cell.replicates for cell in tables.study.cells if not cell.source.is_real]
    if not counts or max(counts) >= MIN_REPLICATES or tables.study.summary is not None:
        return ""
    if max(counts) == 1:
        return (
            "These are the values of one replicate; another may differ. For verdicts, add "
            "replicates=10."
        )
    return f"{max(counts)} replicates are not enough evidence for verdicts. Add replicates=10."


def imputed(tables: StudyTables) -> Iterator[str]:
    if tables.has("n_missing"):
        counts = tables.main.groupby("dataset", sort=False)["n_missing"].mean()
        counts = counts[counts > 0]
        shown = [f"{count:,.0f} in {dataset}" for dataset, count in counts.head(4).items()]
        if shown:
            more = f", and more in {len(counts) - 4} other datasets" if len(counts) > 4 else ""
            yield (f"The training rows have missing cells: {', '.join(shown)}{more}. {IMPUTATION}")


def _solver_messages(tables: StudyTables) -> Iterator[str]:
    runs = tables.runs.drop_duplicates("task")
    warned = runs[(runs["status"] == "ok") & (runs["message"] != "")]
    for selector, rows in warned.groupby("selector", sort=False):
        counts = Counter(text for message in rows["message"] for text in message.split(" | "))
        for text, count in counts.most_common(MAX_WARNINGS):
            datasets = listed(rows["dataset"][rows["message"].str.contains(text, regex=False)])
            yield (
                f"{tables.labels.series(selector)} warned in {count:,} run(s) on {datasets}: "
                f"{text[:400].rstrip('.')}. Its results count all the same. Check its settings "
                f"under selectors.{selector}; the column message of runs.csv has each run."
            )
