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

    from simbench.api.studies import carry_out, plan_in_words, store_as_it_is
    from simbench.cli.outcome import print_outcome
    from simbench.cli.terminal import progress_bar
    from simbench.config.build import build_run
    from simbench.execution.plan import Plan, make_plan

    job = build_run(command)
    if job.dry_run:
        print(plan_in_words(make_plan(job.study, store_as_it_is(job))))
        return 0

    def watch(plan: Plan) -> AbstractContextManager[Callable[[int], None]]:
        print(plan_in_words(plan), flush=True)
        return progress_bar(len(plan.items))

    tables = carry_out(job, watch)
    print_outcome(tables, job.output)
    return 1 if len(tables.failures) else 0
