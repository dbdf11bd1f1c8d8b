"""A paper's claims as a section of the report."""

import pandas as pd

from simbench.report.content import Section, Table
from simbench.stats.claims import Claim


def claims_section(claims: list[Claim]) -> Section:
    section = Section("The paper's claims")
    if claims:
        rows = pd.DataFrame(
            [(claim.text, claim.verdict, claim.check, claim.figure) for claim in claims],
            columns=["claim", "verdict", "check", "weakest figure"],
        )
        caption = (
            "A claim holds if all its 95% intervals lie on its side of the bound, and does not if "
            "one lies wholly on the other. Where the paper gives no bound, it is ours."
        )
        section.parts.append(Table("claims", caption, rows))
        if claims[0].has_evidence:
            tally = (f"{verdict}: {n}" for verdict, n in rows["verdict"].value_counts().items())
            section.findings.append(
                f"The paper's {len(claims)} claims, by verdict: {'; '.join(tally)}."
            )
    return section
