"""`simbench list`: what there is to choose from."""

from simbench.cli.terminal import print_table
from simbench.config.command import parse_command
from simbench.config.folders import find_options, summary_of
from simbench.errors import InputError
from simbench.measures.catalogue import COMPLEXITY_MEASURES, STABILITY_MEASURES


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
    descriptions = [(name, each.description) for name, each in COMPLEXITY_MEASURES.items()]
    print_table("complexity=", ["", ""], descriptions)
    return 0
