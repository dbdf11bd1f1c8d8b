"""Methods cites the form of a method that was run."""

import pytest

from simbench.report.assembly import build_report
from simbench.report.methods import references_of

STUDY = "data=linear data.n_samples=30 data.n_features=12 k=2 replicates=1 resampling=none"
OF_CLASSES, OF_A_RESPONSE = {"Ross", "Kononenko"}, {"Kraskov", "Robnik-Šikonja"}


@pytest.mark.parametrize(
    ("outcome", "authors"),
    [("classes", OF_CLASSES), ("continuous", OF_A_RESPONSE), ("survival", OF_A_RESPONSE)],
)
def test_each_outcome_has_its_own_source(results, outcome, authors):
    selectors = "selectors=[mutual_info,relieff,stability_selection]"
    selectors += " selectors.stability_selection.n_pairs=2"
    found = results(f"{STUDY} {selectors} data.outcome={outcome} complexity=[] sections=[findings]")
    works = references_of(" ".join(build_report(found).methods))
    cited = {work.partition(",")[0] for work in works}
    assert cited & (OF_CLASSES | OF_A_RESPONSE) == authors
    assert {"Meinshausen", "Shah"} <= cited
