import subprocess
import sys
from pathlib import Path

from simbench import measures
from simbench.measures import COMPLEXITY_MEASURES, STABILITY_MEASURES

ROOT = Path(__file__).parents[2]
DOCS = (ROOT / "docs" / "measures.md").read_text(encoding="utf-8")


def test_the_catalogue_imports_nothing_heavy():
    code = "import sys, simbench.measures.registry; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=ROOT).split()
    assert not {"numpy", "scipy", "pandas", "sklearn", "numba"} & set(loaded)


def test_the_docs_table_is_the_catalogue():
    rows = [
        f"| `{m.name}` | {m.input} | {m.range} | {'yes' if m.corrected else 'no'} | {m.source} |"
        for m in STABILITY_MEASURES.values()
    ]
    table = "\n".join(["| --- | --- | --- | --- | --- |", *rows, "", ""])
    assert table in DOCS, f"Put this table in docs/measures.md:\n{table}"


def test_the_docs_define_every_complexity_measure_and_public_name():
    assert len(COMPLEXITY_MEASURES) == 22
    assert [name for name in COMPLEXITY_MEASURES if f"| `{name}` |" not in DOCS] == []
    assert [name for name in measures.__all__ if name not in DOCS] == []
