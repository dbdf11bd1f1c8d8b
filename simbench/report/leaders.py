"""Who is best where, as tables and in words."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from simbench.analysis.standings import Standing, standings
from simbench.analysis.study_tables import StudyTables
from simbench.phrases import counted, joined
from simbench.report.content import Table
from simbench.stats.comparison import sign_of
from simbench.stats.estimate import Estimate

MAX_DATASETS = 200  # With more, a row for each is no answer.
MAX_OPEN_ROWS = 50
SLIGHT = 0.02  # A smaller lead that is not shown either is not worth naming.
#: A place in words, and the selectors there.
Place = tuple[str, Standing]


@dataclass
class Leaders:
    """The best selectors by one measure: overall, at each level, and on each dataset."""

    tables: StudyTables
    measure: str

    def _places(self, by: list[str]) -> list[Place]:
        found = standings(self.tables, self.measure, by)
        return [(self.tables.labels.place(s.means.iloc[0], by), s) for s in found if s.ranked]

    @cached_property
    def overall(self) -> Standing | None:
        """None on real data, whose datasets are no replicates of one another."""
        is_real = self.tables.main.dropna(subset=self.measure)["is_real"].any()
        return None if is_real else next((standing for _, standing in self._places([])), None)

    @cached_property
    def by_level(self) -> list[Place]:
        factors = self.tables.design.factors
        if len(factors) < 2 or self.overall is None:
            return []
        few = (f for f in factors if self.tables.main[f].nunique() <= MAX_DATASETS)
        return [place for factor in few for place in self._places([factor])]

    @cached_property
    def by_dataset(self) -> list[Place]:
        factors = self.tables.design.factors or ["dataset"]
        is_many = len(self.tables.main.drop_duplicates(factors)) > MAX_DATASETS
        return [] if is_many else self._places(factors)

    @cached_property
    def tables_of_best(self) -> list[Table]:
        """The first has the overall result. Only the main measure's stands open."""
        name = self.tables.labels.heading(self.measure)
        first = self.by_level or self.by_dataset
        if self.overall and self.overall.n_datasets > 1:
            first = [(f"all {self.overall.n_datasets} datasets", self.overall), *first]
        if not first or all(len(standing.ranked) < 2 for _, standing in first):
            return []
        is_folded = self.measure != self.tables.main_measure or len(first) > MAX_OPEN_ROWS
        caption = f"Who is best where, by {name}. Controls do not compete."
        caption += " Each level is averaged over the other settings." if self.by_level else ""
        found = [Table(f"best_{self.measure}", caption, self._rows(first), is_folded)]
        if self.by_level and self.by_dataset:
            caption, rows = f"Who is best on each dataset, by {name}", self._rows(self.by_dataset)
            found.append(Table(f"best_{self.measure}_by_dataset", caption, rows, is_folded=True))
        return found

    def _rows(self, places: list[Place]) -> pd.DataFrame:
        labels, rows = self.tables.labels, []
        for where, each in places:
            row = {
                "where": where,
                "best": self._names(each.leaders),
                labels.heading(self.measure): each.estimate(each.ranked[0]),
            }
            if each.has_verdict:
                row["cannot be told apart from"] = self._names(each.tied) or "none"
            elif rest := [name for name in each.ranked if name not in each.leaders]:
                row["next"] = f"{labels.series(rest[0])}, {each.estimate(rest[0]).texts()[0]}"
            if (chance := self.chance(each)) is not None:
                row["chance"] = Estimate(chance)
            rows.append(row)
        table = pd.DataFrame(rows)
        return table[sorted(table, key=lambda heading: heading == "chance")]

    def _names(self, series: list[str]) -> str:
        return joined(self.tables.labels.of_series(series))

    def chance(self, standing: Standing) -> float | None:
        """On real data the leader's value with shuffled labels, and else the random control's."""
        means = standing.means.set_index("series")
        if pd.notna(floor := means.loc[standing.ranked[0]].get(f"{self.measure}_floor")):
            return float(floor)
        control = self.tables.chance_control
        is_simulated = not self.tables.study.cells[means["cell"].iloc[0]].source.is_real
        return (
            float(means.loc[control, self.measure])
            if is_simulated and control in means.index
            else None
        )

    def who_leads(self) -> str | None:
        if (overall := self.overall) is None:
            return None
        measure, best = self.tables.labels.of(self.measure), overall.ranked[0]
        over = f" over {overall.n_datasets} datasets" if overall.n_datasets > 1 else ""
        verb = "has the highest" if len(overall.leaders) == 1 else "share the highest"
        verb = verb if len(overall.ranked) > 1 else "has a"
        text = (
            f"{self._names(overall.leaders)} {verb} mean {measure}{over}: "
            f"{overall.estimate(best).show()}"
        )
        if (chance := self.chance(overall)) is not None:
            text += f", where chance gives {Estimate(chance).show()}"
        subject = "It" if len(overall.leaders) == 1 else "They"
        if overall.tied:
            text += f". {subject} cannot be told apart from {self._names(overall.tied)}"
        elif overall.has_verdict and len(overall.leaders) < len(overall.ranked):
            text += (
                f". {subject} {'is' if subject == 'It' else 'are'} ahead of every other selector"
            )
        competitors = overall.means.loc[~overall.means["is_control"], "series"]
        if lacking := [name for name in competitors if name not in overall.ranked]:
            text += f". Left out for lack of results on some datasets: {self._names(lacking)}"
        return f"{text}."

    def where_the_lead_changes(self) -> tuple[str, Table] | None:
        """Say where another selector passes the overall leader: shown gaps first, and by level."""
        if self.overall is None or self.overall.n_datasets < 2 or not self.tables_of_best:
            return None
        best, name = self.overall.ranked[0], self._names(self.overall.ranked[:1])
        groups = list(
            zip(filter(None, (self.by_level, self.by_dataset)), self.tables_of_best, strict=False)
        )
        for must_be_shown in (True, False):
            for places, table in groups:
                passed = [
                    (where, each)
                    for where, each in places
                    if best in each.ranked
                    and best not in each.leaders
                    and (each.is_behind(best) or not must_be_shown)
                ]
                if passed:
                    return self._change(best, passed, must_be_shown), table
        scope = "on any dataset" if self.by_dataset else "at any level"
        return f"The leader does not change: no selector passes {name} {scope}.", groups[0][1]

    def _change(self, best: str, passed: list[Place], is_shown: bool) -> str:
        def gap(place: Place) -> float:
            values = (place[1].estimate(name).value for name in (place[1].ranked[0], best))
            return sign_of(self.measure) * (next(values) - next(values))

        where, standing = max(passed, key=gap)
        if not is_shown and gap((where, standing)) < SLIGHT:
            name = self._names([best])
            return (
                f"The leader hardly changes: in this table, none passes {name} by {SLIGHT} or more."
            )
        values = (standing.estimate(name).texts()[0] for name in (standing.ranked[0], best))
        example = (
            f"{self._names(standing.leaders)} {'has' if len(standing.leaders) == 1 else 'have'} "
            f"{self.tables.labels.of(self.measure)} {' against '.join(values)} for "
            f"{self._names([best])}"
        )
        start = "The leader changes" if is_shown else "The leader may change"
        text = f"{start}: for {where}, {example}"
        if standing.has_verdict and not is_shown:
            text += ", though that gap could be noise"
        if len(passed) > 1:
            text += f". The table has {counted(len(passed) - 1, 'more such case')}"
        return f"{text}."
