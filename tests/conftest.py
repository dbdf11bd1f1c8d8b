import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real data sets, which the project may not hold."""
    beside_checkout = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("SIMBENCH_DATA", beside_checkout))
    if not folder.is_dir():
        pytest.skip("The real data sets are absent: set SIMBENCH_DATA to their folder.")
    return folder
