import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import ordinate as od


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


@pytest.fixture
def dune():
    return od.datasets.dune()


@pytest.fixture
def iris():
    return od.pca(od.datasets.iris(), scale=True)


@pytest.fixture
def crowd():
    """A function that makes a PCA of so many samples in so many groups."""

    def make(n_samples, n_groups):
        rng = np.random.default_rng(0)
        names = np.array([f"Population number {number:03}" for number in range(n_groups)])
        columns = {"group": names[np.arange(n_samples) % n_groups], "x": rng.normal(size=n_samples)}
        samples = pd.DataFrame(columns, index=np.arange(n_samples).astype(str))
        return od.pca(od.OrdinationExperiment(rng.normal(size=(n_samples, 3)), samples))

    return make
