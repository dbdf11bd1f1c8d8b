"""What a heading says of its column, and which columns are IDs.

Every list of telling names is here.
"""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np

from simbench.arrays import Floats
from simbench.data.io.sheet import Sheet
from simbench.data.io.spelling import as_numbers, distinct_integers, is_counter

USUAL_LABELS = frozenset({"class", "classes", "label", "labels", "target", "y"})
SUMMARY = re.compile(r"(grand |sub ?)?(totals?|sum|mean|average|median|sd|std|stdev)\W*")

_SAMPLE = "sample|patient|subject|participant|individual|donor|animal|mouse|specimen|record"
_FEATURE = "gene|probe|probe ?set|entrez|feature|transcript|protein|otu"
_SUFFIX = "s? ?(id|no|nr|num|number|code|name|index)?s?"
# The next four are matched against `words`. SAMPLE_ID never heads a measurement; the others may.
SAMPLE_ID = re.compile(
    rf"id|identifier|barcode|accession|mrn|iid|({_SAMPLE}){_SUFFIX}|(case|cell|study|pat|subj) ?"
    r"(id|no|nr|code)"
)
SOME_ID = re.compile(r"id .+|.+ ids?|index level \d+")
COUNTER = re.compile(r"index|idx|no|nr|num|number|n|obs|case|order|pid|sid|uid|level 0")
_NAMES = re.compile(rf"|unnamed \d+|name|({_FEATURE}|row){_SUFFIX}")
_BOOKKEEPING = re.compile(
    r"(?i)__.+|(rev|con)__.*|(decoy|contam)_.*|(n_)?(no_?feature|ambiguous)|n_unmapped"
    r"|n_multimapping|label|num_?otus|(batch|plate|lane)[ ._]?(id|no|number)?"
    r"|(injection|run|analytical|acquisition)[ ._]?order"
)
_FOLLOW_UP = re.compile(
    r"((os|pfs|dfs|dss|rfs|efs|dmfs|pfi|dfi|fu|surv|(overall )?survival|follow ?up|vital|event) ?)"
    r"(time|days|months|years|status|event|stat)|time|event|survival|censor(ed)?|(time|days) to .+"
)
_PEDIGREE = frozenset({"FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"})
_WORD, _CAMEL_ID = re.compile(r"[^\W_]+"), re.compile(r"(?<=[a-z])(?=I[Dd]s?$)")
#: How to look for numeric IDs: by their values too, only by a clear heading, or for no IDs at all.
IdSearch = Literal["guess", "named", "none"]

SAMPLE_NAMES = "sample names"
_BY_HEADING = "an ID, by its heading"


def words(name: str) -> str:
    """Return a heading as lower-case words, so that "PatientID" becomes "patient id"."""
    return " ".join(_WORD.findall(_CAMEL_ID.sub(" ", name).lower()))


def is_id_name(name: str) -> bool:
    """Tell whether a heading is that of names or IDs. The genes ID1 and BID are not."""
    text = words(name)
    return any(pattern.fullmatch(text) for pattern in (SAMPLE_ID, SOME_ID, _NAMES))


def names_features(heading: str) -> bool:
    """Tell whether a heading is that of feature names, such as "gene_id"."""
    return bool(re.search(rf"\b({_FEATURE}|ensgene|ensembl|symbol|id ref)", words(heading)))


def bookkeeping(names: Sequence[str]) -> list[int]:
    """Return the places of names that tools give to tallies, decoys and the run's design."""
    pedigree = _PEDIGREE if {"IID", "PAT", "MAT"} <= set(names) else ()  # Else MAT is a gene.
    return [i for i, name in enumerate(names) if name in pedigree or _BOOKKEEPING.fullmatch(name)]


def is_follow_up(name: str) -> bool:
    """Tell whether a heading sounds like a survival time or its event. The gene OS9 does not."""
    return bool(_FOLLOW_UP.fullmatch(words(name)))


def find_ids(
    body: Sheet, names: list[str], text_columns: set[int], skipped: set[int], search: IdSearch
) -> dict[int, str]:
    """Return the columns that name or number the samples, each with the evidence for that."""
    found: dict[int, str] = {}
    if search == "none":
        return found
    leading = True  # No feature has come yet.
    for column, name in enumerate(names):
        if column in text_columns:
            texts = body.column(column)
            if 2 * len(set(texts)) > len(texts) or (name and is_id_name(name)):
                found[column] = SAMPLE_NAMES
        elif column not in skipped:
            if why := _numeric_id(body, column, names, leading, search):
                found[column] = why
            leading = leading and column in found
    return found


def _numeric_id(
    body: Sheet, column: int, names: list[str], leading: bool, search: IdSearch
) -> str | None:
    """Return why a column of numbers is an ID, or None. `leading` if no feature precedes it."""
    heading, may_guess = words(names[column]), search == "guess"
    leading = leading and may_guess
    at_edge = leading or (may_guess and column == len(names) - 1)
    if SAMPLE_ID.fullmatch(heading) or (at_edge and SOME_ID.fullmatch(heading)):
        # Fractions are measurements, unless they are plainly a sample number such as 2.1.
        numbered = leading and SAMPLE_ID.fullmatch(heading) and heading.endswith((" no", " nr"))
        return _BY_HEADING if numbered or _are_natural(body.column(column)) else None
    if at_edge and (why := _id_at_edge(body, column, names[column], leading)):
        return why
    is_counted = may_guess and COUNTER.fullmatch(heading) and _are_consecutive(body.column(column))
    return _BY_HEADING if is_counted else None


def _are_natural(texts: list[str]) -> bool:
    """Tell whether no number among the texts is negative or has a fraction."""
    numbers = as_numbers(text for text in texts if text[-1:].isdecimal())
    return numbers is None or not ((numbers < 0) | (numbers != np.floor(numbers))).any()


def _are_consecutive(texts: list[str]) -> bool:
    """Tell whether these are consecutive whole numbers, in any order."""
    values = distinct_integers(texts)
    return values is not None and bool(np.ptp(values) == len(values) - 1)


def _id_at_edge(body: Sheet, column: int, name: str, leading: bool) -> str | None:
    """Return why the values of a leading or last column look like IDs, or None."""
    heading, texts = words(name), body.column(column)
    if not name and column == 0 and all(map(str.isdecimal, texts)):
        return SAMPLE_NAMES
    if (values := distinct_integers(texts)) is None:
        return None
    counting = is_id_name(name) and heading.split()[1:] != ["index"]  # Not a "protein index".
    if leading and (counting or COUNTER.fullmatch(heading)):
        return _BY_HEADING
    if len(values) >= 6 and is_counter(texts):
        return "a row number"
    if leading and len(values) >= 8 and _are_serial(body, column, values):
        return "looks like an ID: it comes first, and its whole numbers never repeat"
    return None


def _are_serial(body: Sheet, column: int, values: Floats) -> bool:
    """Tell whether a column's distinct whole numbers rise, are consecutive, or look like codes."""
    texts = body.column(column)
    # Codes have one length, and are far larger or closer together than the values beside them.
    beside = as_numbers(body.column(min(column + 2, len(body.columns) - 1)))
    are_codes = (
        len(set(map(len, texts))) == 1
        and (values.min() >= 1e5 or (values.min() >= 1000 and np.ptp(values) < 10 * len(texts)))
        and (beside is None or np.median(beside) < 1000)
    )
    return bool(are_codes or _are_consecutive(texts) or (np.diff(values) > 0).all())
