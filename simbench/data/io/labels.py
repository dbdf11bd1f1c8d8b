"""From the cells of the label and of the group to one value for each sample."""

import re
from collections import Counter
from collections.abc import Callable
from difflib import get_close_matches

from simbench.arrays import Floats
from simbench.data.io.guessing import label_column
from simbench.data.io.guessing.label_column import MANY_CLASSES
from simbench.data.io.request import Request, setting
from simbench.data.io.sample_rows import SampleRows
from simbench.data.io.spelling import NOT_AVAILABLE, as_label, as_numbers, folded, is_no_label
from simbench.errors import InputError, suggest
from simbench.phrases import counted, quoted_list

MANY_LEVELS = 6  # Whole numbers with more may well be a score.
_MAY_MEAN_NOTHING = frozenset({"none", "null", "-", "nd", "n.d."})


def look_up(samples: SampleRows, name: str, key: str) -> tuple[str, list[str]]:
    """Return the heading and the cells of the annotation or column that `data.<key>` names."""
    alike = (known for known in samples.annotations if folded(known) == folded(name))
    if outer := name if name in samples.annotations else next(alike, None):
        if outer in samples.conflicts:
            raise InputError(samples.conflicts[outer])
        return outer, samples.annotations[outer]
    columns = samples.find(name)
    if len(columns) == 1:
        return samples.title(columns[0]), samples.body.column(columns[0])
    if columns:
        places = " and ".join(samples.body.T.row_place(column) for column in columns[:3])
        raise InputError(
            f"data.{key} is '{name}', but {places} of {samples.body.source} have that name. "
            "Rename all but one."
        )
    known = [*samples.annotations, *samples.names]
    hint = suggest(name, known)
    likely = label_column.candidates(samples) | label_column.coded_columns(samples)
    is_typo = get_close_matches(name.casefold(), [each.casefold() for each in known], n=1)
    if likely and key != "long" and not is_typo:
        hint = f"These could be meant: {quoted_list(likely, 12)}."
    cure = f" Set data.{key}=NAME, or give the table that holds it as data.label_file=FILE."
    raise InputError(
        f"data.{key} is '{name}', but nothing in {samples.body.source} has that name. {hint}"
        + ("" if key == "long" else cure)
    )


def classes_of(samples: SampleRows, cells: list[str], name: str, request: Request) -> list[str]:
    """Return each sample's class, or "" if it is to be left out. Raise if these are no classes."""
    # Spellings stay apart if the format declares them, or if data.classes lists two of one label.
    apart = samples.verbatim or len(set(map(as_label, request.classes))) < len(set(request.classes))
    kept = _class_spellings(cells, name, str if apart else as_label, request)
    y = _unify([cell if cell in kept else "" for cell in cells], name, apart, request)
    values = list(filter(None, y))
    left_out = _note_unlabelled(samples, cells, y, request)
    # A declared text such as the cluster 1,0 is no number.
    named = request.classes or (apart and any("," in value for value in values))
    numbers = None if named else as_numbers(dict.fromkeys(values))
    row_names = [row_name for row_name, value in zip(samples.row_names(), y, strict=True) if value]
    try:
        _check_classes(values, numbers, name, row_names, request)
    except InputError as error:
        hint = _hint_at_larger_classes(values, request) or left_out
        raise InputError(f"{error} {hint}".strip()) from None
    _warn_of_odd_classes(values, numbers is not None, name, request)
    return y


def _note_unlabelled(samples: SampleRows, cells: list[str], y: list[str], request: Request) -> str:
    """Note the samples that have no class in `y`, and return that note, or "" if all have one."""
    dropped = [row for row, value in enumerate(y) if not value]
    if not dropped:
        return ""
    row_names = samples.row_names()
    note = (
        f"Left out for {'data.classes' if request.classes else 'no label'}: "
        f"{counted(len(dropped), samples.row_noun)} ({quoted_list(row_names[i] for i in dropped)})."
    )
    spellings = dict.fromkeys(cells[row] for row in dropped)
    words = [word for word in spellings if word and is_no_label(word)]
    if words and not request.classes and request.is_file:
        undo = setting("classes", [*dict.fromkeys(filter(None, y)), *words][:30])
        note += f" If {quoted_list(words)} is a class, set {undo}."
    request.note(note, warn=not request.classes)
    return note


def _hint_at_larger_classes(values: list[str], request: Request) -> str:
    """Return the setting that drops the classes of one sample, if a few larger ones remain."""
    large = [value for value, count in Counter(values).items() if count > 1]
    if request.is_file and 2 <= len(large) <= 10 and 2 * len(large) >= len(set(values)):
        return f"To keep the larger classes, set {setting('classes', large)}."
    return ""


def _warn_of_odd_classes(values: list[str], are_numbers: bool, name: str, request: Request) -> None:
    """Warn of very many classes, and of a class whose name may mean that the label is missing."""
    classes = list(dict.fromkeys(values))
    many = f"The label '{name}' has {counted(len(classes), 'value')}, each taken as a class."
    if are_numbers and len(classes) > MANY_LEVELS and request.outcome is None:
        request.note(
            f"{many} If it is a score, whose order matters, add {_as_score(request)}.", warn=True
        )
    elif len(classes) > MANY_CLASSES:
        request.note(many, warn=True)
    odd = [each for each in classes if each.lower() in _MAY_MEAN_NOTHING or is_no_label(each)]
    if odd and len(classes) > len(odd) + 1 and not request.classes:
        cure = f"If it means no label, set {setting('missing', odd)}."
        request.note(f"In '{name}', {quoted_list(odd)} is taken as a class.", warn=True, cure=cure)


def _as_score(request: Request) -> str:
    """Return how to ask for a continuous outcome, as a setting or as an argument."""
    return "data.outcome=continuous" if request.is_file else "outcome='continuous'"


def looks_continuous(cells: list[str], numbers: Floats | None) -> bool:
    """Tell whether a label has too many different numbers to be classes.

    `numbers` holds its distinct values, or is None if they are not all numbers.
    """
    counts = Counter(cells)
    if numbers is None or len(counts) <= 3:
        return False
    n_single = list(counts.values()).count(1)
    return n_single > 3 or (bool((numbers % 1).any()) and (n_single > 0 or len(counts) > 10))


def _check_classes(
    cells: list[str], numbers: Floats | None, name: str, row_names: list[str], request: Request
) -> None:
    """Raise if a label is continuous, has under two classes, or has a class of one sample."""
    counts = Counter(cells)
    if numbers is not None and looks_continuous(cells, numbers):
        cure = _as_score(request)
        if request.is_file:
            cure += ", or data.time and data.event in the label's place for a survival time"
        raise InputError(
            f"The label '{name}' is continuous: it has {len(counts)} different numbers, from "
            f"{numbers.min():g} to {numbers.max():g}. Add {cure}."
        )
    if len(counts) < 2:
        held = f"only the class {quoted_list(counts)}" if counts else "no values"
        raise InputError(f"The label '{name}' has {held}. Selection needs at least two classes.")
    if single := [label for label, count in counts.items() if count == 1]:
        message = (
            f"In the label '{name}', {'the class' if len(single) == 1 else 'each of'} "
            f"{quoted_list(single)} has only one sample "
            f"({quoted_list((row_names[cells.index(label)] for label in single), 3)}). "
            "A class needs at least 2: correct the label, merge the class with another, "
            "or leave the sample out."
        )
        if numbers is not None and len(counts) > 3:
            message += f" If the label is a score, add {_as_score(request)}."
        raise InputError(message)


def _is_missing(cell: str, request: Request) -> bool:
    """Tell whether a label or group is missing.

    Fewer words count in arrays, which have NaN for this and no setting that would undo a wrong
    guess.
    """
    return is_no_label(cell) if request.is_file else cell.casefold() in NOT_AVAILABLE


def _class_spellings(
    cells: list[str], name: str, key: Callable[[str], str], request: Request
) -> set[str]:
    """Return the spellings that stand for a class."""
    present = set(cells) - {""}
    if request.classes:
        for wanted in request.classes:
            if key(wanted) not in map(key, present):
                hint = suggest(wanted, sorted(present))
                raise InputError(f"data.classes names '{wanted}', but '{name}' lacks it. {hint}")
        return {cell for cell in present if key(cell) in map(key, request.classes)}
    labels = {cell for cell in present if not _is_missing(cell, request)}
    kept = {cell for cell in labels if folded(cell) not in map(folded, request.missing)}
    # With classes 0 and 1, data.missing=[0] can only be meant for the measurements.
    return labels if len(kept) < 2 and labels - kept == {"0"} else kept


def groups_of(samples: SampleRows, request: Request) -> list[str] | None:
    """Return each sample's group, or None without `data.group`. Raise if one has none."""
    row_names = samples.row_names()
    if request.group is None:
        if repeated := [name for name, count in Counter(row_names).items() if count > 1]:
            cure = "If such samples come from one patient, name that column with data.group=NAME."
            request.note(f"Sample names repeat ({quoted_list(repeated, 3)}).", warn=True, cure=cure)
        return None
    group, cells = look_up(samples, request.group, "group")
    cells = ["" if _is_missing(c, request) or request.is_declared_missing(c) else c for c in cells]
    groups = _unify(cells, group, samples.verbatim, request, cure=False)
    if lacking := [name for name, value in zip(row_names, groups, strict=True) if not value]:
        raise InputError(
            f"'{group}' is missing for {quoted_list(lacking)}. Give every sample a group."
        )
    if len(set(groups)) < 2:
        raise InputError(f"'{group}' is the same for all samples, so they cannot be split by it.")
    return groups


def _unify(
    cells: list[str], name: str, apart: bool, request: Request, cure: bool = True
) -> list[str]:
    """Give each value one spelling, its commonest, unless spellings are to stay `apart`."""
    spellings: dict[str, list[str]] = {}
    for cell, _ in Counter(filter(None, cells)).most_common():
        spellings.setdefault(as_label(cell), []).append(cell)
    whole = all(re.fullmatch(r"-?\d+", key) for key in spellings)
    chosen: dict[str, str] = {}
    for key, alike in spellings.items():
        chosen |= dict.fromkeys(alike, key if whole else alike[0])
        if len(alike) == 1:
            continue
        way = setting("classes", sorted(set(cells) - {""})) if cure else "other names"
        undo = f"To keep them apart, use {way}."
        if apart:
            request.note(
                f"In '{name}', {quoted_list(alike)} count apart.", warn=not request.classes
            )
        elif re.fullmatch(r"[^\W\d]{1,2}", key):  # Such as the genotypes Aa and aa.
            raise InputError(
                f"'{name}' holds {quoted_list(alike)}, which may be one value or several. "
                f"Spell them alike if they are one. {undo}"
            )
        else:
            read_as = f"In '{name}', {quoted_list(alike[1:])} is read as '{alike[0]}'."
            request.note(read_as, warn=True, cure=undo)
    return cells if apart else [chosen.get(cell, "") for cell in cells]
