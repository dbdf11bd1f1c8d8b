"""Build the manual as a site, from the repository's root: `sphinx-build -c docs . site`.

The pages are plain Markdown with nothing of Sphinx in them. What a site needs beyond that is
added here while they are read: the navigation, and the docstrings of the Python API.
"""

import inspect
import re
import runpy
import shutil
import tomllib
from pathlib import Path
from pkgutil import resolve_name

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml

DOCS = Path(__file__).parent
TABLES = runpy.run_path(str(DOCS / "make_tables.py"))

project = "simbench"
release = tomllib.loads((DOCS.parent / "pyproject.toml").read_text())["project"]["version"]
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc"]
root_doc = "README"
include_patterns = ["*.md", "docs/*.md", "notebooks/*.ipynb"]

myst_heading_anchors = 3
nb_execution_mode = "off"  # The notebooks hold their output, and the tests run them.
default_role = "literal"
autodoc_typehints = "none"  # The docstrings give the types in words.
autosummary_generate = False
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"simbench {release}"
html_static_path = html_css_files = ["site.css"]
html_show_copyright = False
html_copy_source = False
html_math_renderer = "mathml"  # MathJax would be fetched from the network by every reader.


def navigation(readme):
    """Turn the README's table of the manual into Sphinx's tables of contents."""
    parts = {}
    for part, title, path in re.findall(r"^\| (.*?) ?\| \[(.*?)\]\((.*?)\) \|", readme, re.M):
        parts.setdefault(part or next(reversed(parts)), []).append(f"{title} <{path}>\n")
    return "".join(
        f"\n```{{toctree}}\n:hidden:\n:caption: {part}\n\n{''.join(pages)}```\n"
        for part, pages in parts.items()
    )


def docstrings(marked):
    """Return the directives that take the place of one table of docs/api.md."""
    module = marked[2].split()[1]
    lines = [f".. currentmodule:: {module}", "", ".. autosummary::", "   :nosignatures:", ""]
    names = TABLES["public_names"](module)
    lines += [f"   {name}" for name in names]
    for name in names:
        public = resolve_name(f"{module}:{name}")
        if not inspect.isclass(public):
            lines += ["", f".. autofunction:: {name}"]
        elif issubclass(public, Exception):
            lines += ["", f".. autoexception:: {name}"]
        else:
            signature = "()" if name in ("Results", "Surface") else ""
            lines += ["", f".. autoclass:: {name}{signature}"]
            if members := own_members(public):
                lines.append(f"   :members: {', '.join(members)}")
                lines += ["   :private-members: _score"] * (name == "RankingSelector")
    return "```{eval-rst}\n" + "\n".join(lines) + "\n```\n"


def own_members(public):
    """Return the members that simbench wrote, without those that all selectors share."""
    base = resolve_name("simbench.selectors:RankingSelector")
    found = []
    for name, member in inspect.getmembers(public):
        function = member.fget if isinstance(member, property) else member
        is_ours = inspect.isfunction(function) and function.__module__.startswith("simbench")
        is_shared = public is not base and issubclass(public, base) and hasattr(base, name)
        takes_more = name == "fit" and member is not base.fit
        if is_ours and name[0] != "_" and function.__doc__ and (takes_more or not is_shared):
            found.append(name)
    return found


def complete_page(app, name, source):
    if name == root_doc:
        source[0] += navigation(source[0])
    elif name == "docs/api":
        source[0] = TABLES["TABLE"].sub(docstrings, source[0])


def write_mathml(translator, node):
    translator.body.append(tex2mathml(node.astext(), isinstance(node, nodes.math_block)))
    raise nodes.SkipNode


def write_index(app, error):
    if error is None and app.builder.name == "html":
        shutil.copy(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app):
    app.connect("source-read", complete_page)
    app.connect("build-finished", write_index)
    app.add_html_math_renderer("mathml", (write_mathml, None), (write_mathml, None))
