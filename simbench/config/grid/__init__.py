"""From a job's checked settings to the cells of a study.

`job_grid.JobGrid` drives it. Each section of the config is expanded into its combinations (`axes`),
and each `_target_` node is checked (`node_checks`): the data in `sources`, the selectors and the
classifier in `estimators`, and resampling and preprocessing in `cells`. Each dataset is then drawn
once (`preview`), which settles k and the `metrics`, and shows what cannot work before any fit.
`cells.make_cell` puts one combination together, and `union` merges the cells of several jobs.

If a setting has a range, `sampled` takes the place of the grid. `scenarios` splits each job into
its ranges and the combinations of its lists, `study.sampling` places the points and deals those,
and `miniatures` previews each point from a small copy of its dataset.
"""
