"""Record what a release promises, through its public surface alone.

Run it once for a release, in this folder, with that release on the PYTHONPATH:
`python record.py VERSION`, where VERSION/cases.py lists the commands. Never write a record again
to make a test pass.
"""

import contextlib
import importlib
import inspect
import io
import json
import pickle
import runpy
import shlex
import sys
import tempfile
from hashlib import sha256
from pathlib import Path

import yaml

import simbench
import simbench.data.generators
import simbench.measures
import simbench.preprocessing
import simbench.selectors
from simbench.cli.main import main

MODULES = ["", ".selectors", ".measures", ".data", ".data.generators", ".preprocessing", ".report"]
TABLES = ("runs", "summary", "features", "datasets", "signature")
SHOWN_ROWS = 2
IN_PROCESS = ("workers=0", "report=false")


def printed(*words):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        assert main(words) == 0
    return out.getvalue()


def plan_of(line, output):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        results = simbench.run([*shlex.split(line), "dry_run=true", f"output={output}"])
    return {"plan": out.getvalue().strip(), **rows_of(results.runs, [])}


def fits_of(results, scores):
    """Return the selections, some scores of each fit, and the columns of the tables."""
    runs = results.runs.round(dict.fromkeys(scores, 6))
    scores = [name for name in ("top_k", "reference_top_k", *scores) if name in runs]
    columns = {name: " ".join(getattr(results, name).columns) for name in TABLES}
    return {**rows_of(runs, scores), "columns": columns}


def rows_of(runs, more):
    """The first rows, to show what differs, and a hash that covers them all."""
    columns = ["task", "seed", "dataset", "selector", "k", *more]
    rows = runs[columns].to_csv(index=False, header=False, lineterminator="\n").splitlines()
    digest = sha256("\n".join(rows).encode()).hexdigest()[:20]
    return {"first": [row[:200] for row in rows[:SHOWN_ROWS]], "n_rows": len(rows), "hash": digest}


def parameters_of(function):
    return [
        f"{each.kind.name} {each.name}"
        + ("" if each.default is each.empty else f"={each.default!r}")
        for each in inspect.signature(function).parameters.values()
    ]


def public_names():
    """Map each public name, and each public member of a class, to its parameters if it has any."""
    found = {
        "simbench.data.perturb.perturb": importlib.import_module("simbench.data.perturb").perturb
    }
    for suffix in MODULES:
        module = importlib.import_module(f"simbench{suffix}")
        found |= {f"{module.__name__}.{name}": getattr(module, name) for name in module.__all__}
    surface = {}
    for name, value in found.items():
        is_opaque = value in (simbench.Results, simbench.InputError, simbench.SimbenchWarning)
        surface[name] = parameters_of(value) if callable(value) and not is_opaque else []
        ours = [each for each in getattr(value, "__mro__", ()) if "simbench" in each.__module__]
        for member in {member for each in ours for member in vars(each)}:
            if member == "_score" or not (member.startswith("_") or member.endswith("_request")):
                own = getattr(value, member)
                surface[f"{name}.{member}"] = parameters_of(own) if inspect.isfunction(own) else []
    return dict(sorted(surface.items()))


def measure_facts():
    facts = {}
    for name, each in simbench.measures.STABILITY_MEASURES.items():
        fields = ("name", "input", "lowest", "highest", "corrected", "source", "range")
        facts[name] = " | ".join(str(getattr(each, field)) for field in fields)
    for name, each in simbench.measures.COMPLEXITY_MEASURES.items():
        facts[name] = f"{each.name} | {each.family} | {each.description}"
    return facts


def config_keys(choice):
    """Every dotted key of a composed config, with its value."""

    def flat(section, prefix):
        for key, value in section.items():
            if isinstance(value, dict) and value:
                yield from flat(value, f"{prefix}{key}.")
            else:
                yield f"{prefix}{key}={json.dumps(value)}"

    group = choice.partition("=")[0]
    part = [] if group == "experiment" else ["--package", group]
    return list(flat(yaml.safe_load(printed(choice, "--cfg", "job", *part)), ""))


def pickled_classes():
    """The names of ours that a user's pickle of a fitted estimator or of a dataset holds."""
    dataset = simbench.data.generators.make_blobs(n_samples=40, n_features=8)
    classes = [getattr(simbench.selectors, name) for name in simbench.selectors.__all__]
    classes.remove(simbench.selectors.RankingSelector)
    names = set()

    class Spy(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}:{name}")
            return super().find_class(module, name)

    survival = simbench.data.generators.make_linear(n_samples=40, n_features=12, outcome="survival")
    classes.remove(simbench.selectors.FDRSelector)  # It needs arguments, and shares a file.
    inputs = {kind: survival if "Cox" in kind.__name__ else dataset for kind in classes}
    fitted = [kind().fit(data.X, data.y) for kind, data in inputs.items()]
    steps = [getattr(simbench.preprocessing, name)() for name in simbench.preprocessing.__all__]
    fitted += [step.fit(abs(dataset.X).round(), dataset.y) for step in steps]
    for each in [dataset, survival, *fitted]:
        Spy(io.BytesIO(pickle.dumps(each))).load()
    return sorted(name for name in names if name.startswith("simbench"))


def shipped_options():
    conf = Path(simbench.__file__).parents[1] / "conf"
    return sorted(f"{path.parent.name}={path.stem}" for path in conf.glob("*/*.yaml"))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    assert not (folder / "results.json").exists(), "This release has its record."
    cases = runpy.run_path(str(folder / "cases.py"))
    with tempfile.TemporaryDirectory() as scratch:
        surface = {
            "names": public_names(),
            "measures": measure_facts(),
            "pickled": pickled_classes(),
            "config": {choice: config_keys(choice) for choice in shipped_options()},
        }
        (folder / "surface.json").write_text(json.dumps(surface, indent=0) + "\n")
        results = {
            "planned": {line: plan_of(line, scratch) for line in cases["PLANNED"]},
            "fitted": {
                line: fits_of(
                    simbench.run([*shlex.split(line), f"output={scratch}/{number}", *IN_PROCESS]),
                    cases["SCORES"],
                )
                for number, line in enumerate(cases["FITTED"])
            },
        }
        (folder / "results.json").write_text(json.dumps(results, indent=1) + "\n")
