"""`simbench rerun DIR [KEY=VALUE ...]`: repeat a study from its store."""

import shlex

from simbench.analysis.results import tables_of
from simbench.api.repeating import agreement, configure_again
from simbench.api.running import load_results
from simbench.cli.finishing import run_and_report
from simbench.errors import InputError


def main(words: list[str]) -> int:
    if not words or words[0].startswith("-"):
        raise InputError("Name an output folder first, as in: simbench rerun outputs/quick")
    earlier = load_results(words[0])
    then = tables_of(earlier)
    config, changes = configure_again(then, words[1:], shlex.join(["simbench", "rerun", *words]))
    print(
        *changes or ["Nothing has changed since: plug-in source, data and libraries are the same."],
        sep="\n",
    )
    is_in_place = (
        config.output is not None
        and config.output.resolve() == (earlier.output or config.output).resolve()
    )
    if is_in_place:
        print("Stored fits are kept. To compute them all again, add output=NEW.")
    results, status = run_and_report(config)
    if not (is_in_place or config.dry_run):
        print(agreement(then, tables_of(results)))
    return status
