"""Read a user's file: its format, which way its samples lie, and where its labels are."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from simbench.data.dataset import Dataset
from simbench.data.io import formats, long_table
from simbench.data.io.assemble import Reading, assemble
from simbench.data.io.cohorts import with_test_cohort
from simbench.data.io.guessing import label_column, layout, sample_sheet, workbook_sheets
from simbench.data.io.outcome_columns import with_outcome_named
from simbench.data.io.request import Request
from simbench.data.io.sample_rows import SampleRows
from simbench.data.io.sheet import Sheet
from simbench.data.io.spelling import as_text
from simbench.data.io.study_design import StudyDesign
from simbench.data.traits import Traits, declares
from simbench.errors import InputError
from simbench.outcomes import OutcomeName
from simbench.parameters import check_arguments
from simbench.phrases import counted

Value = str | int | float


@declares(Traits(is_reader=True))
def read_dataset(
    path: str | Path,
    label: str | None = None,
    label_file: str | Path | None = None,
    *,
    outcome: OutcomeName | None = None,
    time: str | None = None,
    event: str | None = None,
    group: str | None = None,
    orientation: Literal["rows", "columns"] | None = None,
    sheet: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    ignore: Sequence[str] | str | None = None,
    id_column: str | None = None,
    features: str | None = None,
    classes: Sequence[Value] | None = None,
    missing: Sequence[Value] | Value | None = None,
    layer: str | None = None,
    long: Sequence[str] | None = None,
    encoding: str | None = None,
    batch: str | None = None,
    covariates: Sequence[str] | str | None = None,
    categorical: Sequence[str] | str | None = None,
    test_path: str | Path | None = None,
    test_label_file: str | Path | None = None,
) -> Dataset:
    """Read labelled measurements from a file.

    Parameters
    ----------
    path : str or Path
        Delimited text, a workbook, Parquet, ARFF, GCT, a GEO series matrix, Orange .tab,
        libsvm, .mat or .h5ad. Text formats may be gzipped.
    label : str, optional
        The column or row of the classes, where several could be meant, or of a continuous outcome.
    label_file : str or Path, optional
        A sample sheet or CLS file that holds the labels.
    outcome : {"classes", "continuous", "survival"}, optional
        Classes, unless `time` and `event` stand in the label's place.
    time, event : str, optional
        The columns of a survival outcome. The event is 1, true or "dead" where it was seen; for
        another coding give the value too, as in "status=2". Neither is ever a feature.
    group : str, optional
        The column that names the patient, whose samples then stay on one side of every split.
    orientation : {"rows", "columns"}, optional
        Where the samples lie, if the labels do not tell.
    sheet : str, optional
        The workbook's sheet, or the .mat file's variable, that holds the measurements.
    decimal : {"point", "comma"}, optional
        The decimal mark, if all numbers are like 1,234.
    ignore : list of str, optional
        Columns or samples to leave out, by name or by a pattern such as ``QC*``.
    id_column : str, optional
        The column that names the rows of the table or of its sample sheet.
    features : str, optional
        A pattern such as ``rs*``, or a regular expression, that the features' names match.
    classes : list, optional
        The classes to keep. Samples of any other are left out.
    missing : list, optional
        More words or numbers that stand for a missing value or label.
    layer : str, optional
        The layer of an .h5ad file to read in place of its ``X``.
    long : list of str, optional
        The sample, feature and value columns of a table with a row for each value.
    encoding : str, optional
        That of all text files, such as "cp1252". UTF-8 by default.
    batch : str, optional
        The column that names each sample's run, plate or site.
    covariates : list of str, optional
        Columns of numbers or text, such as age and sex, to allow for.
    categorical : list of str, optional
        Columns of text or codes that become features, an indicator for each value.
    test_path, test_label_file : str or Path, optional
        An independent cohort, read with the same settings. Its rows are marked `held_out`.

    Returns
    -------
    Dataset
        `y` holds class names as text, floats, or a structured array of `event` and `time`.
        `notes` says what was set aside, dropped or renamed.

    Raises
    ------
    InputError
        If the file is unreadable or ambiguous. The message names the cause and the cure.
    """
    return read_file(**locals()).dataset


def read_file(path: str | Path, *, needs_labels: bool = True, **settings: Any) -> Reading:
    """Read a file as `read_dataset` does, and keep an account of how it was understood."""
    check_arguments(read_dataset, {"path": path, **settings}, prefix="data.")
    design = StudyDesign.of(
        *(settings.pop(key, None) for key in ("batch", "covariates", "categorical"))
    )
    test_path, test_labels = settings.pop("test_path", None), settings.pop("test_label_file", None)
    if test_path is None and test_labels is not None:
        raise InputError(
            "data.test_label_file labels a test cohort. Name that with data.test_path."
        )
    reading = _read_one(
        path, settings | {"annotations": design.names, "needs_labels": needs_labels}
    )
    dataset = reading.dataset
    if test_path is not None:
        group = settings.get("group")
        own = {
            "group": None,
            "label_file": test_labels or settings.get("label_file"),
            "is_test_cohort": True,
        }
        names = design.names | ({group: "group"} if group else {})
        try:
            test = _read_one(test_path, settings | own | {"annotations": names}).dataset
        except InputError as error:
            raise InputError(
                f"The test cohort cannot be read. {error} Its own sample sheet or CLS file is "
                "data.test_label_file."
            ) from None
        dataset = with_test_cohort(dataset, test, Path(test_path).name, group)
    dataset = design.applied_to(dataset, Path(path).name)
    more = [("Note", note) for note in dataset.notes[len(reading.dataset.notes) :]]
    return Reading(dataset, (*reading.describe(), *more))


def _read_one(path: str | Path, settings: dict[str, Any]) -> Reading:
    label_file = settings.pop("label_file", None)
    for key in ("ignore", "classes", "missing", "long"):
        given = settings.get(key)
        listed = given if isinstance(given, list | tuple) else [] if given is None else [given]
        settings[key] = list(map(as_text, listed))
    request = with_outcome_named(Request(**settings))
    format, data, others = formats.read_measurements(path, request)
    sheets = others if label_file is None else formats.read_sample_sheets(label_file, request)
    ways = _ways(data, sheets, request)
    ways = [workbook_sheets.name_from_other_sheet(way, others, request) for way in ways]
    for way in ways:
        way.apply(request)
    try:
        joined = None
        if label_file is not None or (sheets and not label_column.holds_all(ways, request)):
            joined = sample_sheet.join(ways, sheets, request, required=label_file is not None)
        if not (joined or request.needs_labels):
            joined = label_column.way_without_label(ways, request)
        ways = [joined or label_column.way_with_label(ways, request.label)]
        reading = assemble(ways[0], request, format)
    except InputError as error:
        raise InputError(f"{error} {_understood(format, ways[0])}") from None
    request.warn()
    return reading


def _ways(data: Sheet | SampleRows, sheets: list[Sheet], request: Request) -> list[SampleRows]:
    """Return the readings that the format and the settings leave open."""
    if isinstance(data, SampleRows):
        if request.orientation not in (None, data.orientation):
            raise InputError(
                f"data.orientation is {request.orientation}, but {data.body.source} has its "
                f"samples in {data.orientation}: {data.why}. Leave the setting out."
            )
        data = replace(data, body=data.body.with_missing(request.missing))
        return [long_table.widen(data, request) if request.long else data]
    known = sample_sheet.words_in(sheets)
    ways = layout.both_ways(data.with_missing(request.missing), known, request)
    if request.long:
        return [long_table.widen(ways["rows"], request)]
    long_table.refuse_if_long(ways["rows"], known, request)
    if request.orientation is None:
        return list(ways.values())
    return [replace(ways[request.orientation], why="data.orientation says so")]


def _understood(format: str, samples: SampleRows) -> str:
    if samples.why:
        shape = f"{counted(len(samples), 'sample')} in {samples.orientation} ({samples.why})"
    else:
        body = samples.body.T if samples.body.transposed else samples.body
        shape = f"{counted(len(body.rows), 'row')} and {counted(len(body.columns), 'column')}"
    return f"Understood so far: {format}, with {shape}."
