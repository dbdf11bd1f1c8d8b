"""Build a stored study again from its saved config, and tell what has changed since."""

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from simbench.analysis.study_tables import StudyTables
from simbench.config.build import RunConfig, build_config
from simbench.config.command import Command, based_on, parse_command, saved_primaries
from simbench.config.grid.sources import READER_KEYS
from simbench.config.overrides import as_list
from simbench.data.dataset import Dataset
from simbench.errors import InputError, TargetImportError
from simbench.phrases import counted, joined
from simbench.store.records import unpack
from simbench.study.model import Study
from simbench.study.tasks import all_tasks

MAX_DIFF_LINES = 40
# A rerun takes these in place of the saved values, which may have suited another machine.
_LOCAL = {"workers": "auto", "backend": {"name": "local"}, "dry_run": False, "pdb": False}


def configure_again(
    then: StudyTables, words: Sequence[str], text: str
) -> tuple[RunConfig, list[str]]:
    """Return a stored study's config under further overrides, and a sentence for each change."""
    study, folder = then.study, Path(then.store.path or "").parent
    if not study.config:
        raise InputError(f"The study in {folder} saved no config, so it cannot be run again.")
    local = _LOCAL | {"output": str(folder).replace("${", "\\${")}
    primaries = [
        replace(each, body={"sections": list(study.sections)} | each.body | local)
        for each in saved_primaries(study.config, study.name)
    ]
    command = replace(
        based_on(parse_command(words), primaries), text=text, plugin_dirs=study.plugin_dirs
    )
    stored = _stored_files(then, command)
    try:
        config = build_config(command, stored)
    except TargetImportError as error:
        if not study.plugin_source:
            raise
        recorded = _extract_plugins(study, folder)
        raise InputError(
            f"{error} The store has its source as it was, now in {recorded}. If "
            "you trust it, name that folder with --config-dir."
        ) from None
    notes = [f"{path} is not there, so the store's copy of its data is used." for path in stored]
    now = config.study
    return config, [
        *notes,
        *_changed_code(study, now),
        *_changed_data(study, now),
        *_changed_libraries(then, now),
    ]


def _stored_files(then: StudyTables, command: Command) -> dict[str, Dataset]:
    """Return the store's copy of each data file that is gone, if it is to be read as before."""
    reader_overrides = tuple(f"data.{key}=" for key in READER_KEYS)
    if any(word.startswith(reader_overrides) for word in command.overrides):
        return {}
    found = {}
    for primary in command.primaries:
        data = primary.body["data"]
        companions = [data.get(key) for key in ("label_file", "test_path", "test_label_file")]
        for path in filter(None, as_list(data.get("path"))):
            files = [each for each in (path, *companions) if isinstance(each, str)]
            is_gone = not all(Path(each).expanduser().exists() for each in files)
            if is_gone and (copy := _stored_copy(then, path)):
                found[path] = copy
    return found


def _stored_copy(then: StudyTables, path: str) -> Dataset | None:
    """Return the store's copy of a file, unless it has none or several of that name."""
    sources = {
        source.table: source
        for source in (cell.source for cell in then.study.cells)
        if source.table and Path(source.file_label).name == Path(path).name
    }
    if len(sources) != 1:
        return None
    table, source = sources.popitem()
    return replace(then.store.table(table), notes=source.notes if source.is_real else ())


def _extract_plugins(study: Study, folder: Path) -> Path:
    """Write the stored source of a study's plug-ins into its folder, and return where."""
    target = folder.absolute() / "recorded_plugins"
    for name, text in study.plugin_source.items():
        # The names come from a store that may be someone else's.
        if (path := (target / name).resolve()).is_relative_to(target.resolve()):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
    return target


def _changed_code(then: Study, now: Study) -> Iterator[str]:
    """Yield the difference in each edited plug-in file, and name what will be fitted anew."""
    edited = [
        path
        for path, text in then.plugin_source.items()
        if now.plugin_source.get(path, text) != text
    ]
    for path in edited:
        old, new = (each.plugin_source[path].splitlines() for each in (then, now))
        lines = list(
            difflib.unified_diff(old, new, f"{path}, then", f"{path}, now", n=1, lineterm="")
        )
        if len(lines) > MAX_DIFF_LINES:
            lines[MAX_DIFF_LINES:] = [f"... and {len(lines) - MAX_DIFF_LINES} more lines"]
        yield "\n".join([f"The plug-in source {path} has changed:", *lines])
    before, after = _code_versions(then), _code_versions(now)
    changed = [key for key in before if key in after and after[key] != before[key]]
    if names := as_list([name for name, _ in changed]):
        shown = joined(names if len(names) <= 5 else [*names[:4], f"{len(names) - 4} more"])
        yield f"The code of {shown} has changed, or a file that it is given. It is fitted anew."


def _code_versions(study: Study) -> dict[tuple[str, str], str]:
    """Return the version of each selector, classifier and source, by its name and settings."""
    specs = (spec for cell in study.cells for spec in (cell.selector, cell.classifier) if spec)
    versions = {(spec.name, str(spec.node)): spec.version for spec in specs}
    return versions | {(cell.source.name, ""): cell.source.version for cell in study.cells}


def _changed_data(then: Study, now: Study) -> Iterator[str]:
    """Yield a sentence for each real dataset whose content has changed under its name."""
    before = {(cell.source.name, cell.source.table) for cell in then.cells}
    changed = {
        cell.source.table: cell.source.name
        for cell in now.cells
        if cell.source.name in dict(before) and (cell.source.name, cell.source.table) not in before
    }
    for name in changed.values():
        yield f"The data of {name} has changed. It is fitted anew."


def _changed_libraries(then: StudyTables, now: Study) -> Iterator[str]:
    """Yield a sentence if a library's version is not the one that computed the stored fits."""
    if changed := [
        f"{name} was {joined(used)} and is {now.versions[name]}"
        for name, used in then.versions.items()
        if name in now.versions and used != [now.versions[name]]
    ]:
        yield f"The libraries have changed: {'; '.join(changed)}."


def agreement(then: StudyTables, now: StudyTables) -> str:
    """Say how many of the fits that two stores share have the same ranking."""
    keys = {task.key for task in all_tasks(now.study)}
    earlier = {key: fit.order for key, fit in then.store.fits(keys) if fit.order}
    same = [
        np.array_equal(unpack(earlier[key]), unpack(fit.order or b""))
        for key, fit in now.store.fits(earlier)
        if fit.order
    ]
    return (
        f"Of {counted(len(same), 'fit')} that both runs have, {sum(same):,} gave the same ranking."
    )
