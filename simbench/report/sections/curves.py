"""The measures over a study's axes and over k, a section for each topic."""

from collections.abc import Iterator

from simbench.analysis.results import Results, tables_of
from simbench.report.charts import Chart
from simbench.report.content import Section
from simbench.report.score_charts import ScoreCharts


def recovery(results: Results) -> Section:
    charts = ScoreCharts(tables_of(results))
    parts = [*_over_axes(charts, "recovery"), *charts.over_k("recall"), *charts.heatmap()]
    return Section("Recovery of the true features by the top k", [*parts])


def stability(results: Results) -> Section:
    charts = ScoreCharts(tables_of(results))
    parts = [*_over_axes(charts, "stability")]
    parts += [chart for name in charts.tables.study.stability for chart in charts.over_axes(name)]
    return Section(
        "Stability of the top k", [*parts, *charts.over_k("nogueira"), *charts.tradeoff("recall")]
    )


def accuracy(results: Results) -> Section:
    charts = ScoreCharts(tables_of(results))
    metrics = charts.tables.metrics
    parts = [chart for name in metrics for chart in charts.tradeoff(name)]
    parts += _over_axes(charts, "accuracy")
    parts += [chart for name in metrics for chart in charts.over_k(name)]
    return Section("Prediction from the top k", [*parts])


def _over_axes(charts: ScoreCharts, topic: str) -> Iterator[Chart]:
    for measure in charts.tables.measures.values():
        if measure.topic == topic:
            yield from charts.over_axes(measure.name)
