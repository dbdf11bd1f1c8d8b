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
from simbench.config.schema import as_list
from simbench.data.dataset import Dataset
from simbench.errors import InputError
from simbench.phrases import counted, joined
from simbench.store.records import unpack
from simbench.study.model import Study
from simbench.study.tasks import all_tasks

MAX_DIFF_LINES = 40
# How a study ran says nothing of how to run it here.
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
    except InputError as error:
        if "cannot be imported" not in str(error) or not study.plugin_source:
            raise
        raise InputError(
            f"{error} The store has its source as it was, now in {_extracted(study, folder)}. If "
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
    found = {}
    for data in (primary.body["data"] for primary in command.primaries):
        if any(
            word.startswith(f"data.{key}=") for word in command.overrides for key in READER_KEYS
        ):
            break
        for path in filter(None, as_list(data.get("path"))):
            files = (
                path,
                *(data.get(key) for key in ("label_file", "test_path", "test_label_file")),
            )
            if all(Path(each).expanduser().exists() for each in files if isinstance(each, str)):
                continue
            sources = (cell.source for cell in then.study.cells)
            copies = {
                each.table: each for each in sources if each.table and Path(path).name in each.name
            }
            if len(copies) == 1:
                ((table, source),) = copies.items()
                found[path] = replace(then.store.table(table), notes=source.notes * source.is_real)
    return found


def _extracted(study: Study, folder: Path) -> Path:
    target = folder.absolute() / "recorded_plugins"
    for name, text in study.plugin_source.items():
        # The names come from a store that may be someone else's.
        if (path := (target / name).resolve()).is_relative_to(target.resolve()):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
    return target


def _changed_code(then: Study, now: Study) -> Iterator[str]:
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
        more = [f"... and {len(lines) - MAX_DIFF_LINES} more lines"] * (len(lines) > MAX_DIFF_LINES)
        yield "\n".join([f"The plug-in source {path} has changed:", *lines[:MAX_DIFF_LINES], *more])
    before, after = _code_versions(then), _code_versions(now)
    if names := list(
        dict.fromkeys(key[0] for key in before if after.get(key, before[key]) != before[key])
    ):
        shown = joined(names if len(names) <= 5 else [*names[:4], f"{len(names) - 4} more"])
        yield f"The code of {shown} has changed, or a file that it is given. It is fitted anew."


def _code_versions(study: Study) -> dict[tuple[str, str], str]:
    specs = (spec for cell in study.cells for spec in (cell.selector, cell.classifier) if spec)
    versions = {(spec.name, str(spec.node)): spec.version for spec in specs}
    return versions | {(cell.source.name, ""): cell.source.version for cell in study.cells}


def _changed_data(then: Study, now: Study) -> Iterator[str]:
    before = {(cell.source.name, cell.source.table) for cell in then.cells}
    changed = {
        cell.source.table: cell.source.name
        for cell in now.cells
        if cell.source.name in dict(before) and (cell.source.name, cell.source.table) not in before
    }
    for name in changed.values():
        yield f"The data of {name} has changed. It is fitted anew."


def _changed_libraries(then: StudyTables, now: Study) -> Iterator[str]:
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
