import matplotlib
import pandas as pd
import pytest
from support import real_file

import ordinate as od

matplotlib.use("Agg")


@pytest.fixture(autouse=True)
def no_downloads(monkeypatch):
    """Datasets come from the folder that ORDINATE_DATA names, or the test is skipped."""
    monkeypatch.setattr(
        "ordinate.datasets.downloaded.fetch", lambda remote: real_file("ORDINATE_DATA", remote.name)
    )


@pytest.fixture
def table():
    """Six samples in two clear groups."""
    rows = [[9, 1, 0, 2], [7, 2, 1, 3], [8, 0, 2, 1], [1, 6, 5, 0], [0, 8, 4, 2], [2, 5, 7, 1]]
    return pd.DataFrame(rows, index=[f"s{number}" for number in range(1, 7)], columns=list("abcd"))


@pytest.fixture
def metadata(table):
    return pd.DataFrame({"g": list("AAABBB"), "x": [1, 2, 4, 3, 6, 5]}, index=table.index)


@pytest.fixture
def exp(table, metadata):
    return od.OrdinationExperiment(table, metadata)
