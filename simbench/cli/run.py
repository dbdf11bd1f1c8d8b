"""`simbench KEY=VALUE ...`: run a study."""

from simbench import own_process
from simbench.config.command import parse_command
from simbench.config.compose import Composer, to_yaml


def main(words: list[str]) -> int:
    command = parse_command(words)
    if command.show_config:
        print(to_yaml(Composer(command).jobs(allow_missing=True), command.package), end="")
        return 0

    with own_process.importing():
        from simbench.api.running import configure
        from simbench.cli.finishing import run_and_report, watch

    return run_and_report(configure(command, watch))[1]
