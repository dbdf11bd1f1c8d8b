"""`simbench merge A B output=C`: unite the stores of several studies."""

import shlex
import sys
from pathlib import Path

import joblib

from simbench.api.merging import merge
from simbench.cli.finishing import finish
from simbench.config.overrides import read_plain_value
from simbench.config.schema import check_keys
from simbench.errors import InputError

MAX_LISTED = 20


def main(words: list[str]) -> int:
    inputs = [word for word in words if "=" not in word or Path(word).exists()]
    settings = dict(read_plain_value(word) for word in words if word not in inputs)
    check_keys(settings, ["output", "report"], "")
    if len(inputs) < 2 or not settings.get("output"):
        raise InputError(
            "Name two or more output folders and a new one, as in: simbench merge A B output=C"
        )
    output = Path(settings["output"]).expanduser()
    results, conflicts = merge(inputs, output, shlex.join(["simbench", "merge", *words]))
    _, status = finish(results, bool(settings.get("report", True)), joblib.cpu_count())
    if conflicts:
        (listing := output / "conflicts.txt").write_text(
            "\n".join([*conflicts, ""]), encoding="utf-8"
        )
        print(
            *conflicts[:MAX_LISTED], f"All conflicts are in {listing}.", sep="\n", file=sys.stderr
        )
    return 1 if conflicts else status
