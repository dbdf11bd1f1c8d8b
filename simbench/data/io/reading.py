"""Read a user's file: its format, which way its samples lie, and where its labels are."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from simbench.data.dataset import Dataset
from simbench.data.io import content
from simbench.data.io.assemble import Reading, assemble
from simbench.data.io.guessing import labels, layout, sample_sheet, workbook_sheets
from simbench.data.io.notes import Notes
from simbench.data.io.sample_rows import USUAL_NAMES, Orientation, SampleRows
from simbench.data.io.sheet import Sheet
from simbench.data.io.spelling import folded
from simbench.data.traits import Traits, declares
from simbench.errors import InputError
from simbench.parameters import check_arguments
from simbench.phrases import counted

_ASK = "Set data.orientation=rows if each row is a sample, or else data.orientation=columns."


@declares(Traits(is_reader=True))
def read_dataset(
    path: str | Path,
    label: str | None = None,
    label_file: str | Path | None = None,
    *,
    group: str | None = None,
    orientation: Literal["rows", "columns"] | None = None,
    sheet: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    ignore: Sequence[str] | str | None = None,
) -> Dataset:
    """Read labelled measurements from a file.

    Parameters
    ----------
    path : str or Path
        Delimited text, a workbook, Parquet, ARFF, GCT, a GEO series matrix, Orange .tab,
        .mat or .h5ad. Text formats may be gzipped.
    label : str, optional
        The column or row of the classes. Needed where several could be meant.
    label_file : str or Path, optional
        A sample sheet or CLS file that holds the labels.
    group : str, optional
        The column that names the patient, whose samples then stay on one side of every split.
    orientation : {"rows", "columns"}, optional
        Where the samples lie, if the labels do not tell.
    sheet : str, optional
        The workbook's sheet, or the .mat file's variable, that holds the measurements.
    decimal : {"point", "comma"}, optional
        The decimal mark, if all numbers are like 1,234.
    ignore : list of str, optional
        Columns or samples to leave out.

    Returns
    -------
    Dataset
        `y` holds the class names as text, and `notes` what was set aside, dropped or renamed.

    Raises
    ------
    InputError
        If the file is unreadable or ambiguous. The message names the cause and the cure.
    """
    return read_file(
        path,
        label,
        label_file,
        group=group,
        orientation=orientation,
        sheet=sheet,
        decimal=decimal,
        ignore=ignore,
    ).dataset


def read_file(
    path: str | Path,
    label: str | None = None,
    label_file: str | Path | None = None,
    *,
    group: str | None = None,
    orientation: Literal["rows", "columns"] | None = None,
    sheet: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    ignore: Sequence[str] | str | None = None,
) -> Reading:
    """Read a file as `read_dataset` does, and keep an account of how it was understood."""
    check_arguments(read_file, locals(), prefix="data.")
    ignored = [ignore] if isinstance(ignore, str) else ignore or []
    notes = Notes()
    found = content.read_content(path, label, sheet, orientation, notes)
    sheets = found.other_sheets if label_file is None else content.read_sample_sheets(label_file)
    wanted = {folded(name) for name in (label, group) if name is not None}
    ways = _ways(found.data, wanted, sheets, orientation, notes)
    ways = [workbook_sheets.name_from_other_sheet(way, found.other_sheets, notes) for way in ways]
    try:
        samples = _join(ways, sheets, label, group, label_file is not None, notes)
        if samples is None:
            samples = _by_label(ways, label)
        ways = [samples]
        reading = assemble(
            samples,
            notes,
            format=found.format,
            label=label,
            group=group,
            ignore=ignored,
            mark={"point": ".", "comma": ",", None: None}[decimal],
        )
    except InputError as error:
        raise InputError(f"{error} {_understood(found.format, ways[0])}") from None
    notes.warn()
    return reading


def _ways(
    data: Sheet | SampleRows,
    wanted: set[str],
    sheets: list[Sheet],
    orientation: Orientation | None,
    notes: Notes,
) -> list[SampleRows]:
    """Return the readings that the format and the settings leave open."""
    if isinstance(data, SampleRows):
        if orientation not in (None, data.orientation):
            raise InputError(
                f"data.orientation is {orientation}, but {data.body.source} has its samples in "
                f"{data.orientation}: {data.why}. Leave the setting out."
            )
        return [data]
    ways = layout.both_ways(data, wanted, sample_sheet.words_in(sheets), notes)
    if orientation is None:
        return list(ways.values())
    ways[orientation].why = "data.orientation says so"
    return [ways[orientation]]


def _join(
    ways: list[SampleRows],
    sheets: list[Sheet],
    label: str | None,
    group: str | None,
    required: bool,
    notes: Notes,
) -> SampleRows | None:
    """Return the reading that a sample sheet fits, joined to it."""
    names = [name for name in (label, group) if name is not None]
    if not required and (not sheets or _holds_labels(ways, label, names)):
        return None
    matches = [(match, way) for way in ways if (match := sample_sheet.best_match(way, sheets))]
    if matches:
        matches.sort(key=lambda pair: pair[0].strength, reverse=True)
        match, samples = matches[0]
        if len(matches) == 2 and match.strength[:2] == matches[1][0].strength[:2]:
            raise InputError(
                f"Both rows and columns have the names in {match.sheet.source}. {_ASK}"
            )
        sample_sheet.join_by_name(samples, match, label, notes)
        samples.why = samples.why or f"their names are in {match.sheet.source}"
        return samples
    if not required:
        return None
    fits = [(sheet, way) for way in ways if (sheet := sample_sheet.by_position(way, sheets))]
    if not fits:
        raise sample_sheet.mismatch(ways, sheets)
    sheet, samples = fits[0]
    if len(fits) == 2:
        raise InputError(f"{sheet.source} could label the rows or the columns. {_ASK}")
    sample_sheet.join_by_position(samples, sheet, notes)
    samples.why = samples.why or f"{sheet.source} has a label for each"
    return samples


def _holds_labels(ways: list[SampleRows], label: str | None, names: Sequence[str]) -> bool:
    """Tell whether the measurements' own sheet has all that is asked for."""
    if label is None and not any(_usual(way) for way in ways):
        return False
    return any(all(way.find(name) for name in names) for way in ways)


def _usual(way: SampleRows) -> bool:
    return any(folded(name) in USUAL_NAMES for name in labels.candidates(way))


def _by_label(ways: list[SampleRows], label: str | None) -> SampleRows:
    """Return the reading in which the label is a column."""
    if len(ways) == 1:
        return ways[0]
    if label is None:
        fitting = [way for way in ways if _usual(way)] or list(filter(labels.candidates, ways))
        if len(fitting) == 2:
            across, down = map(labels.candidates, ways)
            if len(across | down) > 1:
                raise labels.undecided(across | down, ways[0].body.source)
            return _by_label(ways, next(iter(across)))
    else:
        fitting = [way for way in ways if way.find(label)]
        if len(fitting) == 2:  # The name is in the corner, and heads both a row and a column.
            fitting = [way for way in ways if _has_classes(way, label)] or ways[:1]
        if len(fitting) == 2:
            raise InputError(f"'{label}' heads both a row and a column of classes. {_ASK}")
    if not fitting:  # The next step says what is lacking, and offers the likelier reading's names.
        return next(filter(labels.candidates, ways), ways[0])
    fitting[0].why = f"the labels are in a {'row' if fitting[0].body.transposed else 'column'}"
    return fitting[0]


def _has_classes(way: SampleRows, label: str) -> bool:
    return labels.looks_like_classes(way.body.column(way.find(label)[0]))


def _understood(format: str, samples: SampleRows) -> str:
    if samples.why:
        shape = f"{counted(len(samples), 'sample')} in {samples.orientation}"
        return f"Understood so far: {format}, with {shape} ({samples.why})."
    body = samples.body.T if samples.body.transposed else samples.body
    shape = f"{counted(len(body.rows), 'row')} and {counted(len(body.columns), 'column')}"
    return f"Understood so far: {format}, with {shape}."
