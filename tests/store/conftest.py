import pytest


@pytest.fixture
def with_narrower_metrics():
    """Return a function that puts a summary's old intervals of metrics on real data back.

    With few resamples, 0.1.0 and 0.2.0 counted rows that were never tested. Today's intervals
    must hold theirs, and be only a little wider.
    """

    def put_back(now, then):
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

    return put_back
