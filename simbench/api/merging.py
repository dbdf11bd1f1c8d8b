"""Unite the stores of several studies in a new one."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from simbench.analysis.results import Results
from simbench.analysis.study_tables import StudyTables
from simbench.api.running import store_path
from simbench.config.grid.union import unite_stored
from simbench.config.overrides import as_list
from simbench.errors import InputError
from simbench.phrases import counted
from simbench.report.render.folder import prepare_output
from simbench.store.database import FILE_NAME, Store
from simbench.store.merging import copy_store
from simbench.store.records import WorkResult
from simbench.study.design import declare_design, declared_axes
from simbench.study.model import Study
from simbench.study.tasks import all_descriptions, all_tasks


def merge(inputs: Sequence[str], output: Path, command: str) -> tuple[Results, list[str]]:
    """Return the united study, and a line for each key under which the inputs differ.

    Such a key keeps the result of the first input that has it.
    """
    paths = [store_path(each) for each in inputs]
    for given, path in zip(inputs, paths, strict=True):
        if not path.is_file():
            raise InputError(f"{given} holds no {FILE_NAME}. Name the output folder of a run.")
        if output.resolve() == path.resolve().parent:
            raise InputError(
                f"output is {given}, but a merge never changes its inputs. Name a new folder."
            )
    with TemporaryDirectory() as scratch:
        # Copies, since opening a store of an older format would migrate it.
        copies = [_opened_copy(path, Path(scratch, f"{n}.sqlite")) for n, path in enumerate(paths)]
        studies = [study for _, study in copies]
        united = _united(studies, command)
        prepare_output(output)
        store = Store(output / FILE_NAME)
        conflicts: dict[str, str] = {}
        for given, (copy, study) in zip(inputs, copies, strict=True):
            conflicts |= dict.fromkeys(store.absorb(copy), given)
            _copy_descriptions(united, study, store)
    united, lines = _with_conflicts(united, conflicts)
    store.save_study(united)
    return Results(StudyTables(united, store)), lines


def _opened_copy(path: Path, copy: Path) -> tuple[Store, Study]:
    """Return a copy of a store and its latest study. An error names the original's path."""
    copy_store(path, copy)
    try:
        store = Store(copy, create=False)
        return store, store.latest_study()
    except InputError as error:
        raise InputError(str(error).replace(str(copy), str(path))) from None


def _united(studies: list[Study], command: str) -> Study:
    """Return one study of all cells. Where the studies' settings differ, the first one's hold."""
    _check_can_merge(studies)
    first = studies[0]

    def union(field: str) -> tuple[Any, ...]:
        return tuple(as_list([each for study in studies for each in getattr(study, field)]))

    def merged(field: str) -> dict[str, Any]:
        return {key: value for study in studies for key, value in getattr(study, field).items()}

    name = "+".join(dict.fromkeys(study.name for study in studies))
    in_all = set(first.complexity).intersection(*(study.complexity for study in studies))
    united = replace(
        first,
        name=name,
        title=first.title if name == first.name else "",
        question=first.question if name == first.name else "",
        cells=tuple(unite_stored(list(chain.from_iterable(study.cells for study in studies)))),
        stability=union("stability"),
        complexity=tuple(measure for measure in first.complexity if measure in in_all),
        own_measures=tuple({each.name: each for each in union("own_measures")}.values()),
        sections=union("sections"),
        x_axes=union("x_axes"),
        plugin_dirs=union("plugin_dirs"),
        command=command,
        config="---\n".join(study.config for study in studies),
        versions=merged("versions") | first.versions,
        libraries=merged("libraries"),
        plugin_source=_plugin_source(studies),
        tuning=next((study.tuning for study in studies if study.tuning), None),
    )
    return declare_design(united, chain.from_iterable(map(declared_axes, studies)))


def _check_can_merge(studies: list[Study]) -> None:
    """Refuse studies whose results could not be pooled."""
    if any(study.summary != studies[0].summary for study in studies):
        raise InputError(
            "These studies summarise their runs in different ways, so they cannot be merged."
        )
    if len({repr(study.tuning) for study in studies if study.tuning}) > 1:
        raise InputError(
            "These studies were tuned differently, so their winners do not pool. Give both the "
            "same candidates, data, seed and tune.replicates."
        )


def _plugin_source(studies: list[Study]) -> dict[str, str]:
    """Return all studies' plug-in source. Another text under one path goes into `input_N/`."""
    source: dict[str, str] = {}
    for number, study in enumerate(studies, 1):
        for path, text in study.plugin_source.items():
            is_edited = source.get(path, text) != text
            source[f"input_{number}/{path}" if is_edited else path] = text
    return source


def _copy_descriptions(united: Study, study: Study, store: Store) -> None:
    """Store a study's descriptions again, under the keys by which the united study seeks them.

    A description's key names its complexity measures, and one with more of them serves for fewer.
    """
    if sorted(study.complexity) != sorted(united.complexity):
        pairs = zip(
            all_descriptions(study),
            all_descriptions(replace(study, complexity=united.complexity)),
            strict=True,
        )
        new_keys = {old.key: new.key for old, new in pairs}
        found = store.descriptions(new_keys)
        store.save(
            [WorkResult(new_keys[key], description=each.to_bytes()) for key, each in found], 0
        )


def _with_conflicts(study: Study, conflicts: dict[str, str]) -> tuple[Study, list[str]]:
    """Return the study with a warning for its report, and what each conflict is about."""
    if not conflicts:
        return study, []
    about = {
        item.key: f"the data of {item.cell.source.name}, replicate {item.replicate}"
        for item in all_descriptions(study)
    }
    about |= {
        task.key: f"{task.cell.selector.name} on {task.cell.source.name}, "
        f"replicate {task.replicate}"
        for task in all_tasks(study)
        if task.key in conflicts
    }
    lines = [
        f"{key} differs in {given}: {about.get(key, 'of an earlier command')}"
        for key, given in conflicts.items()
    ]
    caveat = (
        f"The merged stores hold different results under {counted(len(lines), 'key')}, and the "
        "first store's were kept. Other library versions, or a selector that ignores its seed, can "
        "cause this."
    )
    first, *rest = study.cells
    first = replace(first, source=replace(first.source, caveats=(*first.source.caveats, caveat)))
    return replace(study, cells=(first, *rest)), lines
