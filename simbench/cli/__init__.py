"""The `simbench` command.

`main` chooses the subcommand. `run` is the default one, a study; `stores` has those that work on
output folders, `files` those that read one file, and `options` the list and shell completion. What
follows the fits, from progress to the exit status, is in `finishing`.
"""
