"""What a study's selectors, axes and measures are called, and what they mean."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import pandas as pd

from simbench.data.perturb import perturb
from simbench.data.traits import Traits, traits_of
from simbench.measures.measure import Measure
from simbench.measures.registry import MEASURES
from simbench.paths import CONF
from simbench.phrases import Term, counted, joined
from simbench.study.design import Design, level_text
from simbench.study.model import EstimatorSpec, Node
from simbench.study.nodes import nodes_within, shipped_target

MAX_NAMED = 3
#: The axes that any data can have. Generators and perturbations describe their own.
GENERAL_AXES = {
    "n_samples": Term("sample size"),
    "n_features": Term("number of features"),
    "n_relevant": Term("number of relevant features"),
    "n_classes": Term("number of classes"),
    "problem": Term("dataset"),
    "series": Term("selector"),
    "root_seed": Term("root seed"),
    "scheme": Term("resampling scheme", "How the samples that each selection sees are drawn"),
    "fraction": Term("subsample fraction", "The share of the samples that each selection sees"),
    "scale": Term("feature scale", "Whether features are raw, or standardised to equal variance"),
    "normalize": Term(
        "normalisation",
        "How samples are made comparable: counts per million (cpm), the same with trimmed means "
        "(tmm), centred log ratios (clr) or equal quantiles",
    ),
    "adjust": Term("batch adjustment", "Whether batch and covariate effects are first removed"),
    "prefilter": Term("prefilter", "How many of the most variable features a selector gets"),
    "log": Term("log transform"),
}


def label_of(column: str) -> str:
    """Return a column's name in words, where no study is at hand to say more."""
    if (measure := column.removesuffix("_relevant")) != column and measure in MEASURES:
        return f"{measure} on the relevant features"
    known = MEASURES.get(column) or GENERAL_AXES.get(column)
    return (known.label if known else "") or column.replace("_", " ")


def level_in_words(level: Any) -> str:
    return {"True": "yes", "False": "no"}.get(text := level_text(level), text)


def capitalised(text: str) -> str:
    """Begin a sentence, but leave a name such as mRMR or t-test as it is."""
    first = text.partition(" ")[0]
    return text[0].upper() + text[1:] if first.isalpha() and first.islower() else text


def listed(names: Iterable[str], noun: str = "dataset") -> str:
    """Name the first few, and count the rest."""
    names = list(dict.fromkeys(names))
    rest = len(names) - MAX_NAMED
    return joined(names if rest <= 1 else [*names[:MAX_NAMED], counted(rest, f"other {noun}")])


class Labels:
    """The words of one study. `chosen` are the user's, by the name of a selector or a column."""

    def __init__(
        self, design: Design, measures: dict[str, Measure], chosen: Mapping[str, str] | None = None
    ) -> None:
        self._design, self._measures, self._chosen = design, measures, chosen or {}

    @cached_property
    def selectors(self) -> dict[str, Term]:
        """Each selector's term, by its name. A control's label says that it is one."""
        specs = {cell.selector.name: cell.selector for cell in self._design.study.cells}
        terms = {name: _selector_term(spec) for name, spec in specs.items()}
        for name in {axis.partition(".")[0] for axis in self._design.varied_selector_axes}:
            variants = (c.selector for c in self._design.study.cells if c.selector.name == name)
            if len({_selector_term(spec) for spec in {s.key: s for s in variants}.values()}) > 1:
                terms[name] = _selector_term(specs[name], is_plain=True)
        uses = Counter(term.label for term in terms.values())
        for name, term in terms.items():
            label = term.label if uses[term.label] == 1 else f"{term.label} ({name})"
            label = self._chosen.get(name, label) + " (control)" * specs[name].is_control
            terms[name] = term._replace(label=label)
        return terms

    @property
    def all_series(self) -> list[str]:
        return self._design.series

    def selector_of(self, series: str) -> str | None:
        """Return the name of a series' selector; a series is that and its varied settings."""
        if series in self.selectors:
            return series
        return next((name for name in self.selectors if series.startswith(f"{name} (")), None)

    def series(self, series: str) -> str:
        if (name := self.selector_of(series)) is None:
            return series
        return self.selectors[name].label + series.removeprefix(name)

    def of_series(self, names: Iterable[str]) -> list[str]:
        return [self.series(name) for name in names]

    @cached_property
    def _generators(self) -> list[tuple[Traits, dict[str, Any]]]:
        """Each generator's traits, with the settings of one of its cells."""
        cells = {
            cell.source.generator["_target_"]: (cell.source.generator, cell.settings)
            for cell in self._design.study.cells
            if cell.source.generator
        }
        return [(traits_of(shipped_target(node)), settings) for node, settings in cells.values()]

    @cached_property
    def problems(self) -> dict[str, Term]:
        """The terms of our own generators, by their level of `problem` where that is an axis."""
        return {
            str(settings.get("problem", traits.term.label)): traits.term
            for traits, settings in self._generators
            if traits.term
        }

    def term(self, column: str) -> Term:
        """Return the term of a measure or an axis."""
        term = self._own_term(column)
        return term._replace(label=self._chosen.get(column, term.label))

    def _own_term(self, column: str) -> Term:
        if measure := self._measures.get(column.removesuffix("_relevant")):
            return Term(label_of(column), measure.meaning, measure.source)
        owner, _, setting = column.partition(".")
        if setting and owner in self.selectors:
            return Term(f"{setting} of {self.selectors[owner].label}")
        # Where generators mean different things by one name, no meaning holds for the study.
        owners = [traits for traits, settings in self._generators if column in settings]
        own = {traits.axes.get(column) for traits in owners or (t for t, _ in self._generators)}
        term = own.pop() if len(own) == 1 else None
        general = traits_of(perturb).axes.get(column) or GENERAL_AXES.get(column)
        return term or general or Term(label_of(column))

    def of(self, column: str) -> str:
        """Return the name of a measure or an axis for a sentence."""
        return self.term(column).label

    def heading(self, column: str) -> str:
        """Return a column's name for a table or an axis, and which selection it describes."""
        if (name := column.removesuffix("_floor")) != column:
            return f"{self.heading(name)}, by chance"
        if (measure := self._measures.get(column)) is None:
            return self.of(column)
        words = self._chosen.get(column) or measure.heading or self.of(column)
        return f"{words} ({measure.selection})" if measure.selection else words

    def level(self, axis: str, level: Any) -> str:
        if axis == "series":
            return self.series(level)
        if axis == "problem" and level in self.problems:
            return self.problems[level].label
        return level_in_words(level)

    def at(self, axis: str, level: Any) -> str:
        """Return one level of an axis as a phrase, such as "100 samples"."""
        text = self.level(axis, level)
        if axis in ("problem", "dataset", "scheme", "series"):
            return text
        if text in ("yes", "no", "none"):
            return f"{'with' if text == 'yes' else 'without'} {self.of(axis)}"
        if axis == "n_relevant" and level == 0:
            return "no signal"
        units = {"n_samples": "sample", "n_features": "feature", "n_relevant": "relevant feature"}
        if axis in units and axis not in self._chosen and text.isdigit():
            return counted(int(text), units[axis])
        return f"{self.of(axis)} {text}"

    def place(self, row: pd.Series, axes: Iterable[str]) -> str:
        """Return a row's levels as a phrase. An axis that its generator lacks is left out."""
        settings = self._design.study.cells[row["cell"]].settings
        own = (axis for axis in axes if axis in settings or axis not in self._design.axes)
        return ", ".join(self.at(axis, row[axis]) for axis in own)


def _selector_term(spec: EstimatorSpec, *, is_plain: bool = False) -> Term:
    """A selector that the user named keeps that name."""
    term = _described(spec.node, is_plain)
    if term is None:
        return Term(spec.name, f"A selector from outside simbench, {spec.node['_target_']}")
    is_shipped = spec.name in {path.stem for path in (CONF / "selectors").glob("*.yaml")}
    return term if is_shipped else term._replace(label=spec.name)


def _described(node: Node, is_plain: bool = False) -> Term | None:
    describe = getattr(shipped_target(node), "_describe", None)
    if describe is None:
        return None
    arguments = {} if is_plain else node
    inner = list(nodes_within([arguments.get("selector"), arguments.get("selectors")]))
    wrapped = [_described(each) or Term(each["_target_"]) for each in inner]
    term: Term = describe(arguments, wrapped)
    if wrapped:
        term = term._replace(meaning=f"{term.meaning}, using {joined(t.label for t in wrapped)}")
    return term if term.label else None


def levels_of(values: pd.Series) -> list[Any]:
    """Return numbers in rising order, and anything else in the order given."""
    levels = values.unique().tolist()
    return sorted(levels) if pd.api.types.is_numeric_dtype(values) else levels
