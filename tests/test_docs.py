"""The manual's commands, examples and links, and the notebooks."""

import re
import runpy
import shutil
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


COMMANDS = [
    line.partition("  #")[0].strip()
    for page in PAGES
    for block in blocks(page, "sh")
    for line in block.splitlines()
    # tests/cli/test_hydra.py runs these two, after the studies that they need.
    if line.startswith("simbench") and not line.startswith(("simbench merge", "simbench rerun"))
] + re.findall(
    r"^  (simbench(?: [^A-Z\[\s]\S*)*)$", (ROOT / "simbench/cli/help.txt").read_text(), re.M
)


@pytest.fixture
def desk(tmp_path, expression_file, monkeypatch):
    """A folder with the files that the manual's examples name."""
    table = pd.read_csv(expression_file, index_col="sample")
    table.to_csv(tmp_path / "samples.csv")
    table.drop(columns="status").T.to_csv(tmp_path / "counts.csv")
    table["status"].to_csv(tmp_path / "sheet.csv")
    follow_up = {"months": table["gene5"] ** 2 + table["gene6"], "died": table["status"] == "ill"}
    table.drop(columns="status").assign(**follow_up).to_csv(tmp_path / "patients.csv")
    (tmp_path / "selections.txt").write_text("a,b,c\na,b,d\na,c,e\n")
    shutil.copytree(ROOT / "docs/example", tmp_path / "docs/example")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    return tmp_path


@pytest.mark.parametrize("command", sorted(set(COMMANDS)))
def test_a_documented_command_is_accepted(command, desk, cli, request, monkeypatch):
    if "genomics" in command:
        monkeypatch.setenv("SIMBENCH_DATA", str(request.getfixturevalue("shared_data")))
    words = command.removeprefix("simbench")
    is_study = not re.match(r" (list|inspect|stability|report|--cfg)", words)
    status, out, err = cli(f"{words} dry_run=true" if is_study else words)
    assert status == 0, err
    assert re.search(r"^[1-9]\d* tasks", out, re.MULTILINE) if is_study else out


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
@pytest.mark.slow
def test_a_pages_python_examples_run(page, desk):
    names = {}
    for block in blocks(page, "python"):
        code = compile(block, page.name, "exec")
        if not block.startswith("# Needs"):
            exec(code, names)


def test_the_documented_pipeline_selects(desk, results):
    (text,) = blocks(ROOT / "docs/extending.md", "yaml")
    (desk / "docs/example/selectors/scaled_l1.yaml").write_text(text)
    runs = results(
        "--config-dir docs/example experiment=quick data.sigma=1 selectors=scaled_l1"
    ).runs
    assert runs["recall"].min() >= 0.5


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
@pytest.mark.slow
def test_a_notebook_runs_and_draws(path, desk, monkeypatch):
    monkeypatch.delenv("MPLBACKEND")
    (desk / "notebooks").mkdir()
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": "notebooks"}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_generated_tables_are_up_to_date(page):
    refreshed = runpy.run_path(str(ROOT / "docs/make_tables.py"))["refreshed"]
    assert page.read_text() == refreshed(page.read_text()), "Run: python docs/make_tables.py"
