"""`simbench KEY=VALUE ...`: run a study."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from simbench.config.command import parse_command
from simbench.config.compose import compose_jobs, to_yaml


def main(words: list[str]) -> int:
    command = parse_command(words)
    if command.show_config:
        print(to_yaml(compose_jobs(command, allow_missing=True), command.package), end="")
        return 0

    from simbench.analysis.results import tables_of
    from simbench.api.running import plan_in_words, run_config
    from simbench.cli.summary import print_summary
    from simbench.cli.terminal import progress_bar
    from simbench.config.build import build_config
    from simbench.execution.plan import Plan
    from simbench.report.render.export import write_report

    def watch(plan: Plan) -> AbstractContextManager[Callable[[int], None]]:
        print(plan_in_words(plan), flush=True)
        return progress_bar(len(plan.items))

    config = build_config(command)
    results = run_config(config, watch)
    if config.dry_run:
        return 0
    report = write_report(results, config.n_processes)
    print_summary(report)
    return 1 if len(tables_of(results).failures) or report.faults else 0
