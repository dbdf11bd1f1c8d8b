"""The meaning of each word of a report, to be given where the word first appears."""

import re
from collections.abc import Iterable

from simbench.analysis.study_tables import StudyTables
from simbench.phrases import Term

GENERAL = (
    Term("feature", "One measured variable, such as a gene"),
    Term("selector", "A method that picks the features that matter for an outcome"),
    Term(
        "relevant feature", "One that the simulation made matter, and that a selector should find"
    ),
    Term("top k", "The k features that a selector ranks highest"),
    Term("natural subset", "The features that a selector picks if not held to k; it may be empty"),
    Term("control", "A method that never sees the outcome; a selector should do better"),
    Term("replicate", "One independent repeat of the whole simulation"),
    Term("resample", "One draw of samples, on which a selector is run again"),
)


class Glossary:
    """Each term is handed out once, with the name that settings and CSV files have for it."""

    def __init__(self, tables: StudyTables, own_terms: Iterable[Term] = ()) -> None:
        labels, design = tables.labels, tables.design
        columns = [*design.factors, *design.varied_selector_axes, *tables.complexity_columns]
        columns += [
            name
            for name, each in tables.measures.items()
            if tables.has(name) or each.input == "summary"
        ]
        named = [*labels.selectors.items(), *((name, labels.term(name)) for name in columns)]
        plain = [*own_terms, *labels.problems.values(), *_chance(tables), *GENERAL]
        self._selectors = sorted(
            (t.label for t in labels.selectors.values()), key=len, reverse=True
        )
        self._left: dict[str, tuple[Term, str]] = {}
        for name, term in (*named, *(("", term) for term in plain)):
            is_obvious = name not in labels.selectors and name.replace("_", " ") in term.label
            if term.meaning:
                self._left.setdefault(term.label, (term, "" if is_obvious else name))
        self._headings = {labels.of(name): labels.heading(name) for name in columns}

    def first_seen_in(self, text: str) -> list[tuple[Term, str]]:
        text, found = " ".join(text.split()), {}
        # The longest goes first, so that "Lasso" is not seen within "Lasso on class codes".
        for label in self._selectors:
            if match := re.search(pattern := _as_word(label), text):
                found[label] = match.start()
                kept = " control " * label.endswith("(control)")
                text = re.sub(pattern, kept.ljust(len(label)), text)
        for label in self._left.keys() - set(self._selectors):
            pattern = "|".join(map(_as_word, (label, self._headings.get(label, label))))
            if match := re.search(pattern, text, re.IGNORECASE):
                found[label] = match.start()
        order = sorted(found, key=lambda label: (found[label], label))
        return [self._left.pop(label) for label in order if label in self._left]


def _as_word(label: str) -> str:
    return rf"(?<![\w-]){re.escape(label)}s?(?![\w-])"


def _chance(tables: StudyTables) -> list[Term]:
    """There is one level of chance for each kind of data."""
    meanings = []
    if tables.has("nogueira_floor"):
        meanings.append(
            "on real data, what the same selector scores when the outcomes are shuffled"
        )
    if tables.chance_control and not tables.main["is_real"].all():
        meanings.append(
            f"in a simulation, what {tables.labels.series(tables.chance_control)} scores"
        )
    text = "; ".join(meanings)
    return [Term("chance", text[0].upper() + text[1:])] if text else []
