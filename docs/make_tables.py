"""Write the manual's reference tables from the code: `python docs/make_tables.py`.

Each table stands under a line `<!-- table: NAME ARGUMENT ... -->`, where NAME is a function here.
"""

import inspect
import re
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import yaml
from numpydoc.docscrape import NumpyDocString

import simbench
from simbench.config.folders import find_options, summary_of
from simbench.data.perturb import perturb
from simbench.measures.registry import COMPLEXITY_MEASURES, STABILITY_MEASURES, measures_of
from simbench.outcomes import OUTCOMES
from simbench.paths import CONF
from simbench.report.sections import SECTIONS
from simbench.study.nodes import build

OPTIONS = find_options()
PACKAGE = Path(simbench.__file__).parent


def code(value):
    return f"`{value}`"


def sentence(text):
    is_name = re.match(r"limma|t-test|t_|\w*_", text)
    return text if is_name else text[:1].upper() + text[1:]


def settings():
    """The keys of conf/config.yaml, each with the comment above it."""
    yield "Setting", "Default", "Meaning"
    parent, comment = "", []
    for line in (CONF / "config.yaml").read_text(encoding="utf-8").splitlines():
        if line.lstrip().startswith("#"):
            comment.append(line.lstrip("# "))
            continue
        if match := re.fullmatch(r"(\w+):", line):
            parent = match[1]
        elif match := re.fullmatch(r"( *)(\w+): (.*)", line):
            indent, key, value = match.groups()
            if not comment:
                raise ValueError(f"Explain {key} in a comment above it in conf/config.yaml.")
            default = "A list" if value.endswith(",") else code(value)
            yield code(f"{parent}.{key}" if indent else key), default, " ".join(comment)
        comment = []


def keys_of(path):
    """Return the key, default and trailing comment of each plain setting in a YAML file."""
    setting = r"^(?!_target_|defaults|scale: raw # or)(\w+): +([^#\s][^#\n]*?) *(?:# (.*))?$"
    return re.findall(setting, path.read_text(encoding="utf-8"), re.MULTILINE)


def keys(group, option):
    """The settings of one option."""
    yield "Setting", "Default", "Meaning"
    for key, value, meaning in keys_of(OPTIONS[group][option]):
        yield (
            code(f"{group}.{key}"),
            "Required" if value == "???" else code(value),
            sentence(meaning),
        )


def defaults(path):
    return ", ".join(code(f"{key}={value}") for key, value, _ in keys_of(path))


def options(group):
    yield code(f"{group}="), "What it is"
    for name, path in OPTIONS[group].items():
        yield code(name), summary_of(path)


def generators(*apart):
    """Each data option that is one generator with defaults of its own."""
    yield "`data=`", "What it draws", "Settings"
    for name, path in OPTIONS["data"].items():
        node = yaml.safe_load(path.read_bytes())
        is_plain = "defaults" not in node and name not in apart
        if is_plain and node["_target_"] == f"simbench.data.generators.make_{name}":
            yield code(name), summary_of(path), defaults(path)


def selectors():
    yield "Name and class", "What it is", "Settings"
    for name, path in OPTIONS["selectors"].items():
        selector = build(yaml.safe_load(path.read_bytes()))
        taken = list(filter(selector.takes, OUTCOMES))
        only = "" if len(taken) == len(OUTCOMES) else f" ({' and '.join(taken)} only)"
        summary = re.sub(r" \(\w+ only\)", "", summary_of(path))
        yield f"`{name}`<br>`{type(selector).__name__}`", summary + only, defaults(path)


def perturbations():
    yield "Setting", "Default", "Effect"
    parameters = inspect.signature(perturb).parameters
    for name, _, meaning in NumpyDocString(perturb.__doc__)["Parameters"]:
        if name not in ("dataset", "random_state, draw"):
            default = parameters[name].default
            yield (
                code(f"perturb.{name}"),
                code("null" if default is None else default),
                " ".join(meaning),
            )


def stability():
    yield "Measure", "Input", "Range", "Corrected", "Source"
    for m in STABILITY_MEASURES.values():
        yield code(m.name), m.input, m.range, "yes" if m.corrected else "no", m.source


def complexity():
    yield "Measure", "What it is"
    for name, m in COMPLEXITY_MEASURES.items():
        yield code(name), m.load().__doc__.partition("\n")[0].replace("|", r"\|")


def columns(*inputs):
    yield "Column", "Meaning", "Range"
    for m in measures_of(*inputs):
        yield code(m.per_run or m.name), m.meaning, m.range


def sections():
    yield "Section", "Shows"
    for name, section in SECTIONS.items():
        yield code(name), section.shows


def public_names(module):
    """Return the functions and classes of a module that the top level does not have too."""
    found = import_module(module)
    return [
        name
        for name in getattr(found, "__all__", [module.rpartition(".")[2]])
        if callable(getattr(found, name)) and (found is simbench or name not in simbench.__all__)
    ]


def api(module):
    """Each name links to its source. The site puts the whole docstrings in this table's place."""
    links = []
    for name in public_names(module):
        source = Path(inspect.getfile(inspect.unwrap(resolve_name(f"{module}:{name}"))))
        links.append(f"[`{name}`](../simbench/{source.relative_to(PACKAGE).as_posix()})")
    yield (f"In `{module}`",)
    yield (", ".join(links),)


TABLE = re.compile(r"(<!-- table: (.*) -->\n)(\|.*\n)*")


def refreshed(page):
    """Return a page's text with every marked table written anew."""

    def table(marked):
        name, *arguments = marked[2].split()
        head, *rows = globals()[name](*arguments)
        lines = (f"| {' | '.join(row)} |\n" for row in (head, ["---"] * len(head), *rows))
        return marked[1] + "".join(lines)

    return TABLE.sub(table, page)


if __name__ == "__main__":
    for path in Path(__file__).parent.glob("*.md"):
        path.write_text(refreshed(path.read_text(encoding="utf-8")), encoding="utf-8")
