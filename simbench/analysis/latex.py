"""Text and tables as LaTeX, for the packages booktabs and longtable."""

import re
import unicodedata
from collections.abc import Sequence

MAX_ROWS_ON_A_PAGE = 45
_SPECIAL = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': "''",
    # At the start of a row, these would be read as options of the line break before it.
    "[": "{[}", "]": "{]}", "*": "{*}",
    "≤": r"$\leq$", "≥": r"$\geq$", "\N{MINUS SIGN}": "$-$",
}  # fmt: skip
_GREEK = re.compile(r"GREEK (SMALL|CAPITAL) LETTER (?:FINAL )?(\w+)$")
_LIKE_LATIN = {
    "alpha": "A", "beta": "B", "epsilon": "E", "zeta": "Z", "eta": "H", "iota": "I", "kappa": "K",
    "mu": "M", "nu": "N", "omicron": "O", "rho": "P", "tau": "T", "chi": "X",
}  # fmt: skip


def escaped(text: str) -> str:
    """Return text that LaTeX prints as it is, Greek letters included."""
    return "".join(map(_character, " ".join(text.split())))


def _character(character: str) -> str:
    if "\u0391" <= character <= "\u03c9" and (
        greek := _GREEK.match(unicodedata.name(character, ""))
    ):
        name, is_capital = greek[2].lower().replace("lamda", "lambda"), greek[1] == "CAPITAL"
        if is_capital:
            return _LIKE_LATIN.get(name, f"$\\{name.capitalize()}$")
        return "o" if name == "omicron" else f"$\\{name}$"
    return _SPECIAL.get(character, character if character.isprintable() else "")


def tabular(
    head: Sequence[str], rows: Sequence[Sequence[str]], alignment: str, comment: str = ""
) -> str:
    """Return a table of cells that are LaTeX already. `head` holds whole lines."""
    is_long = len(rows) > MAX_ROWS_ON_A_PAGE
    environment = "longtable" if is_long else "tabular"
    lines = [
        *([f"% {' '.join(comment.split())}"] if comment else []),
        rf"\begin{{{environment}}}{{{alignment}}}",
        r"\toprule",
        *head,
        r"\midrule" + r"\endhead" * is_long,
        *map(line, rows),
        r"\bottomrule",
        rf"\end{{{environment}}}",
    ]
    return "\n".join(lines) + "\n"


def line(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"
