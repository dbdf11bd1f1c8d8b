"""`simbench list`: what there is to choose from."""

from simbench.cli.terminal import print_table
from simbench.config.command import parse_command
from simbench.config.folders import find_options, summary_of
from simbench.errors import InputError
from simbench.measures.registry import STABILITY_MEASURES, measures_of
from simbench.report.sections import FINDINGS, SECTIONS


def main(words: list[str]) -> int:
    command = parse_command(words)
    if command.overrides:
        raise InputError(f"simbench list takes only --config-dir, not '{command.overrides[0]}'.")
    for group, options in find_options(command.config_dirs).items():
        print_table(f"{group}=", ["", ""], [(n, summary_of(path)) for n, path in options.items()])
    print_table(
        "stability=",
        ["measure", "compares", "range", "corrected for chance", "source"],
        [
            (
                name,
                measure.input,
                measure.range,
                "yes" if measure.corrected else "no",
                measure.source,
            )
            for name, measure in STABILITY_MEASURES.items()
        ],
    )
    for title, measures in (
        ("complexity=", measures_of("dataset")),
        (
            "Other columns of the results",
            measures_of("fits", "task", "classifier", "selector", "population", "summary"),
        ),
    ):
        print_table(title, ["", ""], [(measure.name, measure.meaning) for measure in measures])
    sections = [(name, meaning) for name, (_, meaning) in SECTIONS.items()]
    print_table("sections=", ["", ""], [(FINDINGS, "What the other sections found"), *sections])
    return 0
