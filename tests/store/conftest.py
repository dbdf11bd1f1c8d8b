import numpy as np
import pandas as pd
import pytest

import simbench


def with_narrower_metrics(now, then):
    """Put a summary's old intervals of metrics on real data back.

    With few resamples, 0.1.0 and 0.2.0 counted rows that were never tested. Today's intervals
    must hold theirs, and be only a little wider.
    """
    rows = then.get("intervals") == "conditional on the dataset"
    for name in ("accuracy", "c_index"):
        low, high, error = (f"{name}_{end}" for end in ("low", "high", "se"))
        if "intervals" in then and low in then:
            old, new = then[rows].dropna(subset=low), now[rows].dropna(subset=low)
            assert (old[low] - new[low]).between(-1e-12, 0.05).all()
            assert (new[high] - old[high]).between(-1e-12, 0.05).all()
            columns = [each for each in (low, high, error) if each in then]
            now.loc[rows, columns] = then.loc[rows, columns]
    return now


@pytest.fixture
def assert_opens_as_it_was():
    """Return a check that a store gives the tables beside it, and is not written to.

    `put_back` undoes, in the summary, what has changed on purpose since that store's version.
    """

    def check(folder, put_back=None):
        before = (folder / "results.sqlite").read_bytes()
        results = simbench.load_results(folder)
        for path in folder.glob("*.csv"):
            then = pd.read_csv(path, dtype={"class_sizes": str}).dropna(axis=1, how="all")
            now = getattr(results, path.stem)[then.columns]
            now = now.mask(now.isna() | (now == ""), np.nan).infer_objects()
            if path.stem == "summary":
                now = with_narrower_metrics(put_back(now, then) if put_back else now, then)
            pd.testing.assert_frame_equal(now, then, check_dtype=False)
        assert (folder / "results.sqlite").read_bytes() == before

    return check
