"""Write the manual's tables from the code: `python docs/make_tables.py`."""

import re
from pathlib import Path

from simbench.measures.registry import STABILITY_MEASURES, measures_of
from simbench.report.sections import SECTIONS

TABLES = {
    "stability": [
        ("Measure", "Input", "Range", "Corrected", "Source"),
        *(
            (f"`{m.name}`", m.input, m.range, "yes" if m.corrected else "no", m.source)
            for m in STABILITY_MEASURES.values()
        ),
    ],
    "tasks": [
        ("Column", "Meaning", "Range"),
        *(
            (f"`{m.per_run or m.name}`", m.meaning, m.range)
            for m in measures_of("fits", "task", "classifier")
        ),
    ],
    "selector": [
        ("Column", "Meaning"),
        *((f"`{m.name}`", m.meaning) for m in measures_of("selector")),
    ],
    "theory": [
        ("Column", "Meaning"),
        *((f"`{m.name}`", m.meaning) for m in measures_of("population")),
    ],
    "sections": [
        ("Section", "Shows"),
        *((f"`{name}`", shows) for name, (_, shows) in SECTIONS.items()),
    ],
}


def refreshed(page: str) -> str:
    """Replace the table under each line `<!-- table: NAME -->`."""

    def table(marked: re.Match[str]) -> str:
        head, *rows = TABLES[marked[2]]
        lines = (f"| {' | '.join(row)} |\n" for row in (head, ["---"] * len(head), *rows))
        return marked[1] + "".join(lines)

    return re.sub(r"(<!-- table: (\w+) -->\n)(\|.*\n)*", table, page)


if __name__ == "__main__":
    for path in Path(__file__).parent.glob("*.md"):
        path.write_text(refreshed(path.read_text(encoding="utf-8")), encoding="utf-8")
