import csv
import shutil

import pandas as pd
import pytest

from simbench.analysis.results import tables_of
from simbench.report.assembly import build_report
from simbench.report.content import Chart, Table
from simbench.report.methods_text import methods_paragraph
from simbench.report.render.export import to_latex, write_report

HOSTILE = ["=1+1", "<img src=x onerror=alert(1)>", "$\\frac{$"]
GRID = "data.sigma=[1,12] data.n_samples=100 data.n_features=20 selectors=[anova,gini,tree,random]"


def findings(run):
    return " ".join(build_report(run).findings)


def charts(run):
    parts = [part for section in build_report(run).sections for part in section.parts]
    return {part.name: part for part in parts if isinstance(part, Chart)}


@pytest.fixture(scope="module")
def grid(results):
    return results(f"{GRID} replicates=8")


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("Chromium is not on the PATH.")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


def test_verdicts_come_only_with_enough_replicates(grid, results):
    assert "sigma matters most" in findings(grid)
    assert "by construction" in findings(grid)
    few = findings(results(f"{GRID} replicates=2"))
    assert "not enough evidence" in few
    assert "matters most" not in few
    assert "ahead" not in few


def test_the_papers_grid_has_eight_panels_with_the_closed_form(results):
    found = charts(results("selectors=anova data.n_samples=[40,80] data.n_features=[10,20]"))
    figure = found["recall"].draw()
    assert len(figure.axes) == len(found["reference_stability"].draw().axes) == 8
    assert all(len(ax.lines) == 2 for ax in figure.axes)
    assert len(found["classes"].draw().axes) == 10


def test_a_complexity_measure_can_be_the_x_axis(results):
    run = results(
        f"{GRID} data.imbalanced=false selectors=anova complexity=[N1] x_axis=N1_relevant"
    )
    line = charts(run)["recall"].draw().axes[0].lines[-1]
    assert line.get_xdata().tolist() == sorted(run.summary["N1_relevant"])


def test_real_data_gets_floors_and_no_recovery(results):
    found = charts(results("data=wine selectors=[anova,gini] resampling.n=6 shuffles.n=2"))
    assert {"frequencies", "nogueira_against_accuracy", "accuracy_by_k"} <= found.keys()
    assert "recall" not in found
    for name in ("nogueira", "dice", "footrule", "nogueira_by_k", "nogueira_against_accuracy"):
        assert "shuffled labels" in found[name].caption


def test_advice_ranks_selectors_and_states_its_assumptions(results, expression_file):
    line = (
        f"experiment=planted data.path={expression_file} data.n_relevant=3 selectors=[anova,random]"
    )
    text = findings(results(f"{line} replicates=5"))
    assert "anova has recall" in text
    assert all(
        words in text for words in ("80% recall", "sparse signal", "Gaussian", "extrapolation")
    )


def test_remedies_are_compared_with_what_they_wrap(results):
    line = "experiment=stabilisers selectors=[anova,outliers_removed] data.imbalanced=false"
    text = findings(results(f"{line} perturb.outliers=0.1 perturb.redundant=0 replicates=5"))
    assert "Raises stability: outliers_removed" in text


def test_resampling_schemes_are_compared_with_fresh_samples(results):
    line = "experiment=bootstrap_bias data.sigma=1000 data.n_features=50 selectors=anova"
    run = results(f"{line} resampling.fraction=0.9 resampling.n=4 replicates=5")
    stability = tables_of(run).main.set_index("scheme")["nogueira"]
    gap = stability["subsample 0.9"] - stability["fresh"]
    assert f"subsample 0.9 {gap:+.2f} to {gap:+.2f}" in findings(run)


@pytest.mark.slow
def test_the_page_works_offline_on_a_phone_and_in_print(grid, browser, tmp_path):
    write_report(grid, output=tmp_path)
    page, requests, errors = browser.new_page(viewport={"width": 375, "height": 700}), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", errors.append)
    page.goto((tmp_path / "report.html").as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert page.locator("h2").first.inner_text() == "Findings"
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    widths = page.evaluate("[...document.images].map((image) => image.naturalWidth)")
    assert len(widths) == page.locator("figcaption").count() >= 6
    assert min(widths) > 1000

    table = page.locator("table").first
    for is_descending in (False, True):
        table.get_by_role("button", name="recall").click()
        values = [
            float(text.split()[0]) for text in table.locator("td:nth-child(2)").all_inner_texts()
        ]
        assert values == sorted(values, reverse=is_descending)
    page.set_viewport_size({"width": 718, "height": 1000})
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= 718
    assert errors == []


@pytest.mark.slow
def test_users_names_stay_text_everywhere(results, expression_file, browser, tmp_path):
    table = pd.read_csv(expression_file).rename(
        columns={f"gene{n}": name for n, name in enumerate(HOSTILE)}
    )
    path = tmp_path / "=$\\frac{$<b>.csv"
    table.to_csv(path, index=False)
    run = results(f"experiment=file 'data.path={path}' selectors=anova resampling.n=5 shuffles.n=1")
    write_report(run, output=tmp_path)

    for name in ("runs", "summary", "features", "datasets"):
        with (tmp_path / f"{name}.csv").open() as file:
            assert not any(cell.startswith("=") for row in csv.reader(file) for cell in row)
    assert set(HOSTILE) <= set(run.features["feature"])
    assert "=$\\frac{$&lt;b&gt;.csv" in (tmp_path / "figures/nogueira.svg").read_text()
    page = browser.new_page()
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("b, img[onerror]").count() == 0
    assert HOSTILE[1] in page.locator("td").all_inner_texts()


def test_latex_tables_escape_their_text():
    latex = to_latex(Table("t", "caption", pd.DataFrame({"a_b": ["[x]_1"], "share": ["5% & $"]})))
    assert r"a\_b & share" in latex
    assert r"{[x]\_1} & 5\% \& \$" in latex


def test_each_assumption_gets_its_own_advice_and_one_replicate_none(results, expression_file):
    line = f"experiment=planted data.path={expression_file} data.strength=3 data.n_samples=null"
    line += " data.n_relevant=[3,5] selectors=[anova,pearson]"
    text = findings(results(f"{line} replicates=5"))
    assert text.count("It cannot be told apart from pearson") == 2
    text = findings(results(f"{line} replicates=1 resampling=bootstrap resampling.n=5"))
    assert text.count("not enough evidence for advice") == 2


def test_findings_on_real_data_keep_the_schemes_apart(results):
    line = "data=wine selectors=anova resampling=subsample resampling.fraction=[0.3,0.5,0.9]"
    text = findings(results(f"{line} resampling.n=5 shuffles.n=0"))
    assert all(f"wine, fraction {fraction}" in text for fraction in (0.3, 0.5, 0.9))
    assert "rank correlation" not in text


def test_the_methods_name_every_setting_that_is_not_a_default(results):
    line = f"{GRID} perturb.label_noise=0.3 selectors.tree.max_depth=2 data.n_relevant=4"
    text = methods_paragraph(tables_of(results(line)))
    assert all(
        each in text for each in ("label_noise = 0.3", "tree.max_depth = 2", "n_relevant = 4")
    )


@pytest.mark.parametrize("replicates", [1, 5])
def test_a_mean_has_the_same_interval_in_the_overview_and_the_summary(results, replicates):
    line = "data.sigma=12 data.n_samples=100 data.n_features=10 data.imbalanced=false"
    run = results(
        f"{line} selectors=anova resampling=bootstrap resampling.n=5 replicates={replicates}"
    )
    parts = [part for section in build_report(run).sections for part in section.parts]
    shown = {part.name: part.rows.iloc[0] for part in parts if isinstance(part, Table)}
    names = ["recall", "exact recovery", "reference stability", "Nogueira"]
    assert shown["overview"][names].tolist() == shown["summary"][names].tolist()
    assert " to " in shown["overview"]["Nogueira"]


def test_a_selectors_own_axis_can_be_drawn(results):
    line = f"{GRID} data.imbalanced=false selectors=[anova,tree] selectors.tree.n_trees=[1,3,20]"
    run = results(f"{line} x_axis=tree.n_trees heatmap=[tree.n_trees,sigma]")
    hard = run.summary.query("sigma == 12").groupby("selector")["recall"].agg(list)
    ax = charts(run)["recall"].draw().axes[1]
    assert [label.get_text() for label in ax.get_xticklabels()] == ["1", "3", "20"]
    assert [each.get_ydata().tolist() for each in ax.lines[-2:]] == [
        hard["anova"] * 3,
        hard["tree"],
    ]
    assert charts(run)["recall_heatmap"].draw().axes[0].get_title() == "tree"
