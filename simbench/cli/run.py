"""`simbench KEY=VALUE ...`: run a study."""

from typing import TYPE_CHECKING

from simbench.config.command import parse_command
from simbench.config.compose import Composer, to_yaml

if TYPE_CHECKING:
    pass


def main(words: list[str]) -> int:
    command = parse_command(words)
    if command.show_config:
        print(to_yaml(Composer(command).jobs(allow_missing=True), command.package), end="")
        return 0

    from simbench.api.running import configure
    from simbench.cli.finishing import run_and_report, watch

    return run_and_report(configure(command, watch))[1]
