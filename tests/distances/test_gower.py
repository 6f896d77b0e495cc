import numpy as np
import pandas as pd
import pytest
from support import reference

import ordinate as od

SHADES = ["none", "some", "much", "deep", "dark"]
GROUPS = list("ab") * 7


def plants(case="incomplete"):
    table = pd.DataFrame(reference("gower")[case]["table"]).rename(index="p{}".format)
    if "shade" in table:
        table["shade"] = pd.Categorical(table["shade"], SHADES, ordered=True)
    return table


def daisy(case="incomplete"):
    from scipy.spatial.distance import squareform

    ids = plants(case).index
    return pd.DataFrame(squareform(reference("gower")[case]["distances"]), ids, ids)


def test_a_text_column_counts():
    table = pd.DataFrame({"height": [1, 1, 5], "form": ["herb", "tree", "herb"]})
    distances = od.distance(table, "gower")
    assert distances.condensed.tolist() == [0.5, 0.5, 1]
    assert "'form'" in repr(distances)


@pytest.mark.parametrize("case", reference("gower"))
@pytest.mark.parametrize("retyped", [lambda it: it, pd.DataFrame.convert_dtypes])
def test_agrees_with_daisy(case, retyped):
    found = od.distance(retyped(plants(case)), "gower")
    np.testing.assert_allclose(found.to_frame(), daisy(case), atol=1e-12)


def test_dates_are_quantities():
    days = pd.to_datetime(["2020-01-01", "2020-01-02", None, "2020-01-05"])
    found = od.distance(pd.DataFrame({"day": days, "form": "herb"}), "gower")
    assert found.condensed[:3].tolist() == [0.125, 0, 0.5]


def test_ids_and_annotations_are_not_measured():
    with_ids = plants().rename_axis("sample").reset_index()
    np.testing.assert_allclose(od.distance(with_ids, "gower").to_frame(), daisy(), atol=1e-12)
    genes = pd.DataFrame({"s1": [1, 5], "s2": [2, 3], "s3": [3, 1], "symbol": ["x", "y"]})
    found = od.distance(genes.set_axis(pd.Index(["g1", "g2"], name="gene")), "gower")
    assert found.condensed.tolist() == [0.5, 1, 0.5]
    assert "'symbol'" in repr(found)


@pytest.mark.parametrize("method", [od.pcoa, od.nmds])
def test_ordinations_measure_it_too(method):
    found, expected = method(plants(), 2, distance="gower"), method(od.Distances(daisy()), 2)
    np.testing.assert_allclose(found.scores(), expected.scores(), atol=1e-6)
    assert "form, shade, thorny, fleshy" in repr(found)
    positions = found.feature_scores()
    assert positions.index[positions.isna().any(axis=1)].tolist() == ["form"]


@pytest.mark.parametrize(
    "statistic",
    [
        lambda *args, **options: od.permanova(*args, blocks="site", **options)["F"].iloc[0],
        lambda *args, **options: od.dispersion(*args, blocks="site", **options)["F"].iloc[0],
        lambda *args, **options: od.anosim(*args, blocks="site", **options).statistic,
        lambda *args, **options: od.dbrda(*args, condition="site", **options).r2,
        lambda *args, **options: od.partition(*args, "site", **options).table["r2"].iloc[0],
    ],
)
def test_columns_that_a_call_names_stay_out_of_its_distances(statistic):
    table = plants().assign(group=GROUPS, site=["x"] * 6 + ["y"] * 8)
    expected = statistic(od.Distances(daisy(), table[["group", "site"]]), "group")
    assert statistic(table, "group", distance="gower") == pytest.approx(expected)


def test_mantel_measures_it_too():
    assert od.mantel(plants(), daisy(), distance="gower").statistic == pytest.approx(1)


@pytest.mark.parametrize("made", [od.distance, lambda it, name: od.pcoa(it, distance=name)])
@pytest.mark.parametrize("method", [od.permanova, od.anosim, od.dbrda])
def test_a_measured_column_cannot_explain_the_distances(made, method):
    with pytest.raises(ValueError, match="measured on 'form' too"):
        method(made(plants("complete"), "gower"), "form")


def test_a_stored_fit_codes_new_samples_alike(tmp_path):
    od.pcoa(plants(), 2, distance="gower").experiment.write(tmp_path / "plants.h5ad")
    pcoa = od.read(tmp_path / "plants.h5ad").ordinations["pcoa"]
    for new in (plants().iloc[::-3, ::-1], pcoa.experiment[::-3]):
        np.testing.assert_allclose(pcoa.project(new), pcoa.scores()[::-3], atol=1e-10)
    vine = plants()[:1].assign(form="vine").rename(index=lambda _: "vine")
    apart = od.distance(pd.concat([plants(), vine]), "gower")
    expected = od.pcoa(od.Distances(daisy()), 2).project(apart)
    np.testing.assert_allclose(pcoa.project(vine), expected, atol=1e-10)
    with pytest.raises(ValueError, match="'shade'.*'bright'"):
        pcoa.project(vine.assign(shade="bright"))


def test_codes_are_never_taken_for_numbers():
    with pytest.raises(ValueError, match="step_across=True.*'form'"):
        od.distance(plants(), "gower", step_across=True)
    with pytest.raises(ValueError, match="'form'.*transformed"):
        od.distance(plants(), "gower", transform="standardize")
    with pytest.raises(ValueError, match="'form'.*gower"):
        od.pca(od.pcoa(plants("complete"), distance="gower").experiment)


def test_a_pair_with_nothing_to_compare_is_named():
    table = pd.DataFrame({"a": [1, 2, None, 4], "b": ["x", "y", "x", None]}, list("pqrs"))
    with pytest.raises(ValueError, match="'r', 's' have no feature"):
        od.distance(table, "gower")
