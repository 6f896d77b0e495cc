"""The container, through any sequence of steps, against plain DataFrames."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from scipy import sparse
from support import assert_same_axes

import ordinate as od


def assert_equal(found, expected):
    assert found.to_dict("split") == expected.to_dict("split")


def some(ids):
    return st.lists(st.sampled_from(list(ids)), min_size=max(1, len(ids) - 2), unique=True)


class Container(RuleBasedStateMachine):
    @initialize(storage=st.sampled_from([np.array, sparse.csr_matrix, sparse.csc_array]))
    def start(self, storage):
        ids = ["10", "2", "NA", "1.0", "é", "a b", "s7", "s8"]
        values = np.random.default_rng(0).gamma(1, size=(8, 6))
        self.table = pd.DataFrame(values, ids, list("abcdef"))
        self.samples = pd.DataFrame({"group": list("xyxyxyzz")}, ids)
        self.results = {}
        self.exp = od.OrdinationExperiment(storage(values), self.samples, self.table.T[[]])

    @rule(data=st.data(), by_position=st.booleans())
    def slice_and_reorder(self, data, by_position):
        rows, columns = data.draw(some(self.table.index)), data.draw(some(self.table.columns))
        if by_position:
            self.exp = self.exp[
                self.table.index.get_indexer(rows), self.table.columns.get_indexer(columns)
            ]
        else:
            self.exp = self.exp[rows, columns]
        self.table, self.samples = self.table.loc[rows, columns], self.samples.loc[rows]

    @rule(data=st.data(), name=st.sampled_from(["group", "mg/L", "new"]))
    def edit_metadata(self, data, name):
        ids = data.draw(st.permutations(list(self.table.index)))
        kind = data.draw(st.sampled_from([st.integers(0, 9), st.sampled_from("uvw"), st.dates()]))
        values = pd.Series([data.draw(kind) for _ in ids], ids)
        self.exp.samples[name] = self.samples[name] = values

    @precondition(lambda self: len(self.table) > 1)
    @rule(name=st.sampled_from(["pca", "other"]))
    def fit(self, name):
        pca = od.pca(self.exp, 1, name=name)
        left, singular, right = np.linalg.svd(self.table - self.table.mean())
        assert_same_axes(pca.scores(), left[:, :1] * singular[0])
        assert_same_axes(pca.loadings(), right[:1].T)
        self.results[name] = pca.scores(), pca.loadings()

    @precondition(lambda self: self.results)
    @rule()
    def delete_a_result(self):
        del self.exp.ordinations[self.results.popitem()[0]]

    @rule(suffix=st.sampled_from([".h5ad", ".zarr"]))
    def write_and_read(self, suffix):
        with tempfile.TemporaryDirectory() as folder:
            self.exp.write(Path(folder, f"saved{suffix}"))
            self.exp = od.read(Path(folder, f"saved{suffix}"))

    @invariant()
    def matches_the_model(self):
        assert_equal(self.exp.to_frame(), self.table)
        assert_equal(self.exp.samples, self.samples)
        assert list(self.exp.ordinations) == list(self.results)
        for name, (scores, loadings) in self.results.items():
            stored = self.exp.ordinations[name]
            assert_equal(stored.scores(), scores.loc[self.table.index])
            assert_equal(stored.loadings(), loadings.loc[self.table.columns])
            is_whole = self.table.shape == (len(scores), len(loadings))
            assert bool(stored.subset_note) != is_whole


TestContainer = Container.TestCase
TestContainer.settings = settings(
    max_examples=25, stateful_step_count=12, deadline=None, derandomize=True, database=None
)
