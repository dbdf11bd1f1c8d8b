"""The references of a text."""

from importlib.resources import files

import yaml


def references_of(text: str) -> list[str]:
    """Return each work that is cited as "Name (year)" or as "Name, year", in order of name."""
    works = yaml.safe_load(files("simbench.report").joinpath("references.yaml").read_bytes())
    return [
        work
        for citation, work in works.items()
        if citation in text or citation.replace(" (", ", ").removesuffix(")") in text
    ]
