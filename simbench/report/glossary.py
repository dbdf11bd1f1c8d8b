"""The meaning of each word of a report, to be given where the word first appears."""

import re
from collections.abc import Iterable

from simbench.analysis.scores import Scores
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


#: A term, and the name that settings and CSV files have for it unless its label makes that plain.
Entry = tuple[Term, str]


class Glossary:
    """Hands out each term once, for the first text in which it appears."""

    def __init__(self, scores: Scores, sections_terms: Iterable[Term] = ()) -> None:
        labels, columns = scores.labels, _columns(scores)
        entries = [(term, name) for name, term in labels.selectors.items()]
        for name in columns:
            is_obvious = name not in labels.selectors and name.replace("_", " ") in labels.of(name)
            entries.append((labels.term(name), "" if is_obvious else name))
        for term in (*sections_terms, *labels.problems.values(), *_chance(scores), *GENERAL):
            entries.append((term, ""))
        self._unexplained: dict[str, Entry] = {}
        for term, name in entries:
            if term.meaning:
                self._unexplained.setdefault(term.label, (term, name))
        self._headings = {labels.of(name): labels.heading(name) for name in columns}
        self._is_control = {t.label: labels.is_control(n) for n, t in labels.selectors.items()}

    def first_seen_in(self, text: str) -> list[Entry]:
        """Return the terms in a text that no earlier text had, in their order."""
        text, positions = " ".join(text.split()), {}
        # Selectors are blanked out, the longest first, so that "Lasso" is not seen within "Lasso
        # on class codes". Of a control's label, the word "control" stays.
        for label in sorted(self._is_control, key=len, reverse=True):
            if match := re.search(_as_word(label), text):
                positions[label] = match.start()
                blank = " control " if self._is_control[label] else ""
                text = re.sub(_as_word(label), blank.ljust(len(label)), text)
        for label in self._unexplained.keys() - self._is_control.keys():
            pattern = f"{_as_word(label)}|{_as_word(self._headings.get(label, label))}"
            if match := re.search(pattern, text, re.IGNORECASE):
                positions[label] = match.start()
        order = sorted(positions, key=lambda label: (positions[label], label))
        return [self._unexplained.pop(label) for label in order if label in self._unexplained]


def _columns(scores: Scores) -> list[str]:
    """Return the factors and the measures that a study's report may speak of."""
    design, measures = scores.design, scores.measures
    shown = [name for name in measures if scores.has(name) or measures[name].input == "summary"]
    return [*design.factors, *design.varied_selector_axes, *scores.complexity_columns, *shown]


def _as_word(label: str) -> str:
    """Return a pattern that matches a label, or its plural, as a whole word."""
    return rf"(?<![\w-]){re.escape(label)}s?(?![\w-])"


def _chance(scores: Scores) -> list[Term]:
    """Return the term for chance, which has one meaning for each kind of data in the study."""
    meanings = []
    if scores.has("nogueira_floor"):
        meanings.append(
            "on real data, what the same selector scores when the outcomes are shuffled"
        )
    if scores.chance_control and not scores.main["is_real"].all():
        meanings.append(
            f"in a simulation, what {scores.labels.series(scores.chance_control)} scores"
        )
    text = "; ".join(meanings)
    return [Term("chance", text[0].upper() + text[1:])] if text else []
