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

    from simbench.api.running import existing_store, plan_in_words, run_study
    from simbench.cli.summary import print_summary
    from simbench.cli.terminal import progress_bar
    from simbench.config.build import build_config
    from simbench.execution.plan import Plan, make_plan

    job = build_config(command)
    if job.dry_run:
        print(plan_in_words(make_plan(job.study, existing_store(job))))
        return 0

    def watch(plan: Plan) -> AbstractContextManager[Callable[[int], None]]:
        print(plan_in_words(plan), flush=True)
        return progress_bar(len(plan.items))

    tables = run_study(job, watch)
    print_summary(tables, job.output)
    return 1 if len(tables.failures) else 0
