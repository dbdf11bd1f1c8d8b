"""The page in a real browser, on a phone and on a desktop."""

import csv
import shlex
import shutil
import subprocess
from xml.etree import ElementTree

import pandas as pd
import pytest

from simbench.report.figure_options import FigureOptions
from simbench.report.render import page as page_module
from simbench.report.render.export import write_report

pytestmark = pytest.mark.slow

STUDY = (
    "data.sigma=[1,12] data.n_samples=100 data.n_features=20 data.imbalanced=false complexity=[] "
    "selectors=[anova,gini,random] replicates=5 sections=[findings,overview,recovery,all_results]"
)
HOSTILE = ["=1+1", "<img src=x onerror=alert(1)>", "$\\frac{$", '</script><b>"a",b']


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("Chromium is not on the PATH.")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


@pytest.fixture(scope="module")
def folder(results, tmp_path_factory):
    write_report(results(STUDY), output=(folder := tmp_path_factory.mktemp("page")))
    return folder


@pytest.fixture
def visit(browser):
    """Open a report. It must need no other file, fit the screen and raise no error."""
    contexts, requests, errors = [], [], []

    def visit(folder, width=1280):
        size, clipboard = {"width": width, "height": 800}, ["clipboard-read", "clipboard-write"]
        contexts.append(browser.new_context(viewport=size, has_touch=True, permissions=clipboard))
        page = contexts[-1].new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", errors.append)
        page.goto((folder / "report.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    yield visit
    for context in contexts:
        context.close()
    assert errors == []
    assert all(
        url.startswith(("data:", "blob:")) or url.endswith("report.html") for url in requests
    )


@pytest.fixture(params=[390, 1280])
def page(visit, folder, request):
    return visit(folder, request.param)


def downloaded(page, within):
    with page.expect_download() as download:
        within.locator(".download").click()
    return download.value.path()


def open_menu(page, name):
    if page.locator(f"#{name}").get_attribute("open") is None:
        page.locator(f"#{name} summary").click()


def test_a_mark_gives_its_value_to_a_pointer_a_finger_and_the_keyboard(page, folder):
    row = pd.read_csv(folder / "summary.csv").query("selector == 'gini' and sigma == 12").iloc[0]
    value = f"{row.recall:.2f} ({row.recall_low:.2f} to {row.recall_high:.2f})"
    expected = f"Gini index\nclass overlap (sigma) 12\nrecall (top k): {value}"
    figure, tip = page.locator("#figure-recall"), page.locator("#tip")
    figure.scroll_into_view_if_needed()
    box = figure.locator("[data-selector='1'] use").nth(1).bounding_box()  # The marker itself.
    for point in (page.mouse.move, page.touchscreen.tap):
        page.locator("#figure-recall figcaption").click()
        assert tip.is_hidden()
        point(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        assert tip.inner_text() == expected
        place = tip.bounding_box()
        assert 0 <= place["x"] <= page.viewport_size["width"] - place["width"]

    figure.locator(".plot").press("End")
    seen = set()
    for _ in range(4):
        page.keyboard.press("ArrowLeft")
        seen.add(tip.inner_text())
    assert expected in seen
    figure.locator(".enlarge").press("Enter")
    assert page.locator("dialog svg").bounding_box()["width"] > 850
    page.locator("dialog .plot").press("Home")
    assert page.locator("dialog #tip").is_visible()
    page.keyboard.press("Escape")
    figure.locator("svg").wait_for()


def test_a_hidden_selector_leaves_figures_tables_and_downloads(page):
    page.locator("#methods").scroll_into_view_if_needed()
    assert 0 <= page.locator("#contents summary").bounding_box()["y"] < 50
    open_menu(page, "selectors")
    page.get_by_label("Gini index").press("Space")
    page.keyboard.press("Escape")
    figure = page.locator("#figure-recall")
    figure.locator("svg").wait_for()
    assert figure.locator("[data-selector='1']:visible").count() == 0
    assert figure.locator("[data-selector='0']:visible").count() > 0
    names = page.locator("#table-overview td:first-child").all_inner_texts()
    assert names == ["F-test", "Random ranking (control)"]
    svg = ElementTree.parse(downloaded(page, figure)).getroot()
    assert svg.tag == "{http://www.w3.org/2000/svg}svg"
    text = " ".join(svg.itertext())
    assert ("F-test" in text, "Gini" in text) == (True, False)


def test_tables_sort_filter_stay_labelled_and_agree_with_the_csv(page, folder):
    table = page.locator("#table-summary")
    table.locator("summary").press("Enter")
    ours, theirs = pd.read_csv(downloaded(page, table)), pd.read_csv(folder / "summary.csv")
    for end in ("", "low", "high"):
        column = theirs[f"recall_{end}".strip("_")]
        assert ours[f"recall (top k), {end}".strip(", ")].tolist() == pytest.approx(column.tolist())
    cells = table.locator("td:nth-child(5)")
    texts = [
        f"{r.recall:.2f} ({r.recall_low:.2f} to {r.recall_high:.2f})" for r in theirs.itertuples()
    ]
    assert cells.all_inner_texts() == texts
    for is_descending in (False, True):
        table.get_by_role("button", name="recall").press("Enter")
        values = [float(text.split()[0]) for text in cells.all_inner_texts()]
        assert values == sorted(theirs["recall"].round(2), reverse=is_descending)

    scroll = table.locator(".scroll")
    scroll.evaluate("box => { box.style.maxHeight = '9rem'; box.scrollTo(999, 999); }")
    frame, corner = scroll.bounding_box(), table.locator("th").first.bounding_box()
    assert (corner["x"], corner["y"]) == pytest.approx((frame["x"], frame["y"]), abs=1)
    assert table.locator("td").first.bounding_box()["x"] == pytest.approx(frame["x"], abs=1)
    table.locator("input").fill("gini")
    assert table.locator(".count").inner_text() == "2 of 6 rows"
    assert pd.read_csv(downloaded(page, table))["selector"].tolist() == ["Gini index"] * 2


def test_findings_lead_to_their_evidence_and_words_are_explained_once(page):
    assert page.locator("h2").first.inner_text() == "Findings"
    links = page.locator("#findings li a").all()
    assert len(links) == page.locator("#findings li").count() >= 3
    for link in links:
        link.click()
        assert page.locator(":target table").is_visible()
    terms = page.locator("dt").all_inner_texts()
    assert len(terms) == len(set(terms))
    assert {"class overlap (sigma)", "F-test anova", "Gini index gini", "recall", "chance"} <= set(
        terms
    )


def test_the_copied_command_reproduces_the_study(visit, folder, results):
    page = visit(folder)
    page.get_by_role("button", name="Copy Methods").press("Enter")
    page.get_by_text("Copied.").wait_for()
    text = page.evaluate("navigator.clipboard.readText()")
    assert "Pedregosa" in text
    assert "Pedregosa, F." in text
    page.get_by_role("button", name="Copy command").press("Enter")
    page.get_by_text("Copied.").nth(1).wait_for()
    program, *words = shlex.split(page.evaluate("navigator.clipboard.readText()"))
    again, first = results(shlex.join(words)).runs, pd.read_csv(folder / "runs.csv")
    assert program == "simbench"
    assert again[["task", "top_k"]].equals(first[["task", "top_k"]])


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not on the PATH.")
def test_print_holds_folded_tables_repeats_headings_and_says_what_it_leaves_out(
    visit, results, tmp_path, monkeypatch
):
    monkeypatch.setattr(page_module, "MAX_SHOWN", 90)
    sizes = ",".join(map(str, range(1, 21)))
    run = results(f"{STUDY} replicates=1 k=[{sizes}] sections=all_results data.reference=null")
    write_report(run, output=tmp_path)
    page = visit(tmp_path)
    page.locator("#table-summary summary").click()
    page.locator("#table-summary input").fill("control sigma=12")
    assert page.locator(".count").inner_text() == "20 of 120 rows"  # Though it showed only 90.
    page.locator("#table-summary summary").click()
    page.pdf(path=tmp_path / "report.pdf")
    printed = subprocess.check_output(
        ["pdftotext", "-layout", tmp_path / "report.pdf", "-"], text=True
    )
    pages = [text for text in printed.split("\f") if "blobs(" in text]
    assert printed.count("blobs(") == 90
    assert len(pages) > 1
    assert all("recall" in text and "seconds" in text for text in pages)
    assert "90 of the 120" in printed
    assert "config.yaml" in printed
    assert page.locator("#table-summary table").is_hidden()


def test_figures_that_were_never_on_the_screen_are_printed_or_shown_without_scripts(
    browser, visit, folder
):
    page = visit(folder, 390)
    count = "dispatchEvent(new Event('beforeprint')); document.querySelectorAll('svg').length"
    assert page.evaluate(count) == page.locator("figure").count() == 2
    plain = browser.new_page(java_script_enabled=False)
    plain.goto(page.url)
    assert plain.locator("svg:visible").count() == 2
    plain.close()


def test_users_names_stay_text_everywhere(results, expression_file, visit, tmp_path):
    names = {f"gene{n}": name for n, name in enumerate(HOSTILE)}
    path = tmp_path / "=$\\frac{$<b>.csv"
    pd.read_csv(expression_file).rename(columns=names).to_csv(path, index=False)
    line = f"experiment=file 'data.path={path}' selectors=anova resampling.n=5 shuffles.n=1 k=6"
    run = results(f"{line} k_curve=[] sections=[findings,features] 'question={HOSTILE[1]}'")
    write_report(run, output=tmp_path, options=FigureOptions(labels={"anova": HOSTILE[3]}))

    page = visit(tmp_path)
    table = page.locator("#table-features")
    table.get_by_role("button", name="effect").click()  # The script now writes the cells.
    assert set(HOSTILE[:3]) <= set(table.locator("td").all_inner_texts())
    tips = set()
    for _ in range(8):
        page.locator("#figure-frequencies .plot").press("ArrowRight")
        tips.update(page.locator("#tip").inner_text().splitlines())
    assert set(HOSTILE) <= tips
    assert page.locator("b, img").count() == 0
    assert "=$\\frac{$&lt;b&gt;.csv" in (tmp_path / "figures/roc.svg").read_text()
    for file in (*tmp_path.glob("[a-z]*s.csv"), tmp_path / "summary.csv", downloaded(page, table)):
        cells = [cell for row in csv.reader(file.read_text().splitlines()) for cell in row]
        assert not any(cell.startswith("=") for cell in cells)
    assert "'=1+1" in cells
