import pytest

import ordinate as od


def test_samples_deeper_than_a_rarefied_fit_are_refused():
    mite = od.datasets.mite()
    even = od.rarefy(mite, 50, drop=True)
    pcoa = od.pcoa(even, 2)
    assert pcoa.project(even[:2]).shape == (2, 2)
    with pytest.raises(ValueError, match="rarefied to 50.*'1', '2'"):
        pcoa.project(mite[:2])
    with pytest.raises(ValueError, match="rarefied to 50.*'1', '2'"):
        od.pca(even, transform="sqrt").project(mite[:2])
    assert od.pca(even, 2, transform="hellinger").project(mite[:2]).shape == (2, 2)


def test_samples_in_other_units_are_noticed(table):
    pca = od.pca(table)
    with pytest.warns(od.OrdinateWarning, match="units of the assay 'X'"):
        pca.project(table * 1000)
