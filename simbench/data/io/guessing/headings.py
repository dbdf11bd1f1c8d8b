"""What a heading says of its column. Every list of telling names is here."""

import re
from collections.abc import Sequence

USUAL_LABELS = frozenset({"class", "classes", "label", "labels", "target", "y"})
SUMMARY = re.compile(r"(grand |sub ?)?(totals?|sum|mean|average|median|sd|std|stdev)\W*")

_SAMPLE = "sample|patient|subject|participant|individual|donor|animal|mouse|specimen|record"
_FEATURE = "gene|probe|probe ?set|entrez|feature|transcript|protein|otu"
_SUFFIX = "s? ?(id|no|nr|num|number|code|name|index)?s?"
# These three are matched against `words`. Only the first never heads a measurement.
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


def words(name: str) -> str:
    return " ".join(_WORD.findall(_CAMEL_ID.sub(" ", name).lower()))


def is_id_name(name: str) -> bool:
    """Tell whether a heading announces names. The genes ID1 and BID do not."""
    text = words(name)
    return any(pattern.fullmatch(text) for pattern in (SAMPLE_ID, SOME_ID, _NAMES))


def names_features(heading: str) -> bool:
    return bool(re.search(rf"\b({_FEATURE}|ensgene|ensembl|symbol|id ref)", words(heading)))


def bookkeeping(names: Sequence[str]) -> list[int]:
    """Return the places of names that tools give to tallies, decoys and the run's design."""
    pedigree = _PEDIGREE if {"IID", "PAT", "MAT"} <= set(names) else ()  # Else MAT is a gene.
    return [i for i, name in enumerate(names) if name in pedigree or _BOOKKEEPING.fullmatch(name)]


def is_follow_up(name: str) -> bool:
    """Tell whether a heading sounds like a survival time or its event. The gene OS9 does not."""
    return bool(_FOLLOW_UP.fullmatch(words(name)))


def marks_survivors(name: str) -> bool:
    """Tell whether a 1 under this heading may mean that no event was seen."""
    return bool(re.search(r"cens|alive|surviv(ed|or)|living|free$", words(name)))
