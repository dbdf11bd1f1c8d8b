"""Which versions computed a study's results. They need not be those of its latest command."""

from collections import defaultdict

from simbench.store.database import Store
from simbench.study.model import Study
from simbench.study.tasks import tasks_of

NOT_RECORDED = "(version not recorded)"  # As for a plug-in's library in simbench 0.1.


def versions_used(study: Study, store: Store) -> dict[str, list[str]]:
    """Return for each package the versions behind the stored fits, the earliest use first."""
    tasks: dict[frozenset[str], list[str]] = defaultdict(list)
    for cell in study.planned_cells():
        parts = (
            cell.source.version,
            cell.selector.version,
            (cell.classifier or cell.selector).version,
        )
        codes = (part.partition(" ")[0] for part in parts)  # A remark may follow the hash.
        own = frozenset(name for code in codes for name in study.libraries.get(code, ()))
        tasks[own] += [task.key for k in cell.fits for task in tasks_of(cell, k)]

    libraries = {name for names in study.libraries.values() for name in names}
    used: dict[str, list[str]] = {name: [] for name in study.versions}
    for own, keys in tasks.items():
        for versions in store.versions_behind(keys):
            for name in used.keys() - (libraries - own):
                version = versions.get(name, NOT_RECORDED if name in own else None)
                if version is not None and version not in used[name]:
                    used[name].append(version)
    if not any(used.values()):
        return {name: [version] for name, version in study.versions.items()}
    # A library that only a measure or a section imports ran with the latest command.
    unfitted = libraries.difference(*tasks)
    used |= {name: [study.versions[name]] for name in unfitted}
    return {name: versions for name, versions in used.items() if versions}
