"""From a command line, through Hydra, to a checked study.

A command passes through these steps, in this order. Nothing is fitted or written in any of them.

1. Parse. `command.parse_command` splits the words into flags and overrides, and reads the file that
   `--config-name` names. The result is a `Command`.
2. Compose. `compose.Composer.jobs` gives a `HydraJob`, a resolved plain config, for each job of a
   sweep. It reads the overrides (`overrides`), has Hydra compose the chosen option of each group
   (`groups`, from the files that `folders` finds), assigns the values, and resolves `${...}`
   (`references`). `size_limits` guards Hydra against endless input.
3. Check. `schema.read_settings` checks each job's top-level keys, and gives its `Settings`.
4. Expand. `grid.job_grid.JobGrid` turns each job's lists into cells, and `grid.union` makes one
   grid of all jobs' cells. With `ranges`, `grid.sampled` draws points instead. The docstring of
   `grid` has the parts.
5. Declare. The axes that were listed, swept or sampled become the study's factors
   (`study.design.declare_design`). `extensions` checks the user's measures, sections and summary,
   and `objective` the measure of tuning, a sweeper or `precision`.
6. Place. `resources` chooses the back end, and refuses a study that the machine could not finish.

`build.build_config` runs steps 2 to 6. Its `RunConfig` goes to `api.running.run_config`.
"""
