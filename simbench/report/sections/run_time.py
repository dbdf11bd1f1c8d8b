"""How the time of one fit grows with the size of the data."""

from simbench.analysis.results import Results, tables_of
from simbench.phrases import joined
from simbench.report.charts import Axis, Curves, Panel
from simbench.report.content import Section
from simbench.report.score_charts import paged, split

SIZES = ("n_samples", "n_features")
VALUES = "values in the dataset"


def run_time(results: Results) -> Section:
    tables, section = tables_of(results), Section("Run time")
    if not tables.has("seconds"):
        return section
    table, factors = tables.main[tables.main["seconds"] > 0], tables.design.factors
    shapes = [tables.study.cells[cell].source.shape for cell in table["cell"]]
    table = table.assign(**{VALUES: [rows * columns for rows, columns in shapes]})
    sizes = [size for size in SIZES if size in factors and table[size].notna().all()]
    for x in sizes or [VALUES] * (table[VALUES].nunique() > 1):
        by = [size for size in sizes if size != x]
        means = table.groupby([*by, x, "series"], sort=False, as_index=False).agg(
            seconds=("seconds", "mean"), cell=("cell", "first")
        )
        rest = [tables.labels.of(factor) for factor in factors if factor not in sizes]
        caption = f"The mean time of one fit, by {tables.labels.of(x)}"
        caption += f", averaged over {joined(rest)}." if sizes and rest else "."
        caption += (
            " Both axes are logarithmic, and selectors are shifted slightly sideways. Times "
            "depend on the machine and on its load."
        )
        panels = [
            Panel(title, Curves(rows, x, "seconds", scale="log"), y=Axis(is_log=True))
            for title, rows in split(tables.labels, means, by)
        ]
        section.parts += paged(f"seconds_by_{x.split()[0]}", caption, panels)
    return section
