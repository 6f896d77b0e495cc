import datetime

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import ordinate as od
from ordinate.core.provenance.fingerprint import (
    column_fingerprints,
    id_keys,
    sample_fingerprints,
    table_fingerprint,
    value_fingerprints,
)
from ordinate.core.provenance.recording import edited_parts, record_origin
from ordinate.numerics.tables.hashing import RowHasher

IDS = pd.Index(["s1", "s2", "s3", "s4"])
FEATURES = pd.Index(list("abcde"))
VALUES = np.array([[1, 0, 2, 0, -3], [0, 0, 0, 0, 0], [0.5, np.nan, 0, 7, 1], [1, 2, 3, 4, np.inf]])


def of(values, ids=IDS):
    return column_fingerprints(pd.DataFrame({"x": pd.Series(values).set_axis(ids)}), ["x"])["x"]


def test_fingerprints_stay_what_files_hold():
    assert of([1, 2.5, None, 0]) == "e2cb6a9cee023162"
    assert of(["a", "é", None, "a"]) == "eef7251f5b90034e"
    assert table_fingerprint(VALUES, IDS, FEATURES) == "1b0b146b5f0e8886"


def test_a_column_is_known_by_id_and_value():
    assert of(list("abca")) == of(list("acba"), IDS[::-1]) == of(pd.Categorical(list("abca")))
    assert of(["a", None, "b", "b"]) == of(pd.array(["a", pd.NA, "b", "b"], "string"))
    assert of([1, 2, 3, 0]) == of([1.0, 2.0, 3.0, -0.0]) == of(pd.array([1, 2, 3, 0], "Int8"))
    assert of(pd.Categorical([1, 2, 2, 1])) == of(pd.Categorical([1.0, 2.0, 2.0, 1.0]))
    changed = [
        *([1, 2, 3, 0], [2, 1, 3, 0], [1, 2, 3, np.nan], [np.nextafter(1, 2), 2, 3, 0]),
        *(pd.Categorical([1, 2, 3, 0]), ["1", "2", "3", None], ["1", "2", "3", "nan"]),
        [[1], [2], [3], None],
    ]
    assert len({*map(of, changed), of([1, 2, 3, 0], ["s1", "s2", "s3", "t4"])}) == len(changed) + 1
    assert len(set(value_fingerprints(pd.Series([1, np.nextafter(1, 2), 0, np.nan])))) == 4


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".h5ad", ".zarr"])
def test_columns_keep_their_fingerprints_in_a_file(suffix, tmp_path):
    columns = {
        "text": ["a", None, "b", "a"],
        "codes": pd.Categorical([1, 2, None, 1]),
        "flags": [True, False, None, True],
        "nullable": pd.array([1.5, None, 2, 3], "Float64"),
        "single": np.float32([0.1, 0.2, 0.3, 0.4]),
        "mixed": [1, "two", 3.0, None],
        "days": [datetime.date(2020, 1, day) for day in (1, 2, 3, 4)],
        "times": pd.date_range("2020-01-01", periods=4, tz="Europe/Berlin"),
        "bins": pd.cut([1, 2, 3, 4], 2),
    }
    exp = od.OrdinationExperiment(np.eye(4, 5), pd.DataFrame(columns, IDS))
    before = column_fingerprints(exp.samples, columns)
    exp.write(tmp_path / f"saved{suffix}")
    assert column_fingerprints(od.read(tmp_path / f"saved{suffix}").samples, columns) == before


def stored_forms():
    odd = np.where(VALUES == 0, -0.0, np.where(np.isnan(VALUES), -np.nan, VALUES))
    with_zeros = sparse.csr_matrix(np.ones(VALUES.shape))
    with_zeros.data = odd.ravel()
    return [odd, np.asfortranarray(odd), VALUES.astype(np.float32), with_zeros]


def test_a_table_has_one_fingerprint_however_it_is_stored():
    expected = table_fingerprint(VALUES, IDS, FEATURES)
    lazy = [da.from_array(VALUES, chunks) for chunks in (1, (3, 2), -1)]
    lazy.append(lazy[1].map_blocks(sparse.csr_matrix))
    for table in [*stored_forms(), sparse.csc_array(VALUES), *lazy]:
        assert table_fingerprint(table, IDS, FEATURES) == expected
    assert table_fingerprint(VALUES[::-1, ::-1], IDS[::-1], FEATURES[::-1]) == expected
    assert table_fingerprint(VALUES[::-1], IDS, FEATURES) != expected
    assert table_fingerprint(VALUES[:, ::-1], IDS, FEATURES) != expected


@pytest.mark.slow
def test_large_tables_are_hashed_as_small_ones_are():
    small, large = (RowHasher(id_keys(FEATURES), n_rows) for n_rows in (4, 10**9))
    counts = np.arange(20).reshape(4, 5)
    for table in [*stored_forms(), counts, counts > 3, VALUES.astype(np.float16)]:
        assert np.array_equal(large(table), small(table))


def test_any_change_to_a_value_shows_in_its_sample_alone():
    values = np.random.default_rng(0).poisson(2, (4, 5)) * [1e13, 1, 1, 1e-13, 1]
    before = sample_fingerprints(values, FEATURES)
    for cell in np.ndindex(values.shape):
        for new in {np.nextafter(values[cell], np.inf), -values[cell], 0, np.nan} - {values[cell]}:
            edited = values.copy()
            edited[cell] = new
            assert list(np.flatnonzero(sample_fingerprints(edited, FEATURES) != before)) == [
                cell[0]
            ]


@pytest.mark.parametrize(
    "values",
    [
        [1.5, np.nan, 0.0],
        ["a", None, "b"],
        [["a"], ["a", "b"], []],
        pd.Categorical(["a", None, "b"]),
        pd.array([1, None, 2], dtype="Int64"),
        pd.to_datetime(["2024-01-01", None, "2024-01-02"]),
    ],
)
def test_a_step_records_any_kind_of_column(values):
    exp = od.OrdinationExperiment(np.eye(3))
    exp.samples["x"] = pd.Series(values, exp.samples.index)
    record_origin(exp, "made", {})
    assert edited_parts(exp) == edited_parts(exp.copy()) == edited_parts(exp[::-1]) == []
    exp.samples["x"] = exp.samples["x"].iloc[::-1].set_axis(exp.samples.index)
    assert edited_parts(exp) == ["the sample column 'x'"]


def test_another_order_of_categories_or_of_rows_is_an_edit():
    exp = od.datasets.dune()
    assert edited_parts(od.OrdinationExperiment(exp.adata[::-1].copy())) == ["the sample ids"]
    use = exp.samples["Use"].cat
    exp.samples["Use"] = use.reorder_categories(use.categories[::-1])
    assert edited_parts(exp) == ["the sample column 'Use'"]
