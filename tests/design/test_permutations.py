import itertools

import numpy as np
import pandas as pd
import pytest

import ordinate as od


def trial(sizes):
    """Subjects in two arms, each with so many visits."""
    subject = np.repeat(np.arange(len(sizes)), sizes)
    visit = np.concatenate([np.arange(size) for size in sizes])
    samples = pd.DataFrame({"subject": subject, "arm": np.array(["a", "b"])[subject % 2]})
    samples = samples.astype(str).assign(visit=visit)
    return od.OrdinationExperiment(np.random.default_rng(0).random((len(subject), 4)), samples)


def test_blocks(exp):
    exp.samples["block"] = [1, 2, 3, 1, 2, 3]
    for blocks in ("block", exp.samples["block"][::-1], [1, 2, 3, 1, 2, 3]):
        assert od.permanova(exp, "g", blocks=blocks).loc["g", "p"] == 0.25


@pytest.mark.parametrize(
    "test", [od.permanova, od.pairwise_permanova, od.dispersion, od.anosim, od.project_covariates]
)
def test_a_treatment_that_is_constant_within_blocks_points_to_units(test):
    pca = od.pca(trial([3] * 6))
    with pytest.raises(ValueError, match="'arm' is constant within.*units="):
        test(pca, "arm", blocks="subject")
    assert "whole units (subject), all 720 enumerated" in repr(test(pca, "arm", units="subject"))


def test_each_row_states_its_scheme():
    result = od.permanova(trial([3] * 8), "arm * visit", units="subject")
    assert [it.split(" (")[0] for it in result["scheme"]] == ["whole units", *["within units"] * 2]


def test_exchanging_units_is_the_test_of_their_averages():
    exp = trial([3] * 6)
    averages = exp.to_frame().groupby(exp.samples["subject"]).mean()
    averaged = od.OrdinationExperiment(averages, exp.samples.groupby("subject").first())
    whole = od.permanova(exp, "arm", distance="euclidean", units="subject")
    assert (
        whole.loc["arm", "p"] == od.permanova(averaged, "arm", distance="euclidean").loc["arm", "p"]
    )


def test_units_of_any_size_are_exchanged():
    exp = trial([2, 2, 2, 2, 3, 3, 3, 3])
    assert "all 70 enumerated" in repr(od.permanova(exp, "arm", units="subject"))
    assert "all 576 enumerated" in repr(od.permanova(exp, "arm", units="subject", as_vegan=True))


@pytest.mark.parametrize("sizes", [[3, 3], [2, 2, 3, 3], [1, 2, 3, 4, 5]])
def test_too_few_units(sizes):
    with pytest.raises(ValueError, match="too few exchanges.*more units"):
        od.permanova(trial(sizes), "arm", units="subject")


@pytest.mark.parametrize("option", ["blocks", "units"])
def test_the_blocks_or_units_may_be_a_term_but_get_no_p(option):
    exp = trial([3] * 6)
    result = od.permanova(exp, "subject + visit", **{option: "subject"})
    assert result["p"].isna().tolist() == [True, False]
    assert result["F"].notna().all()
    exp.samples["number"] = exp.samples["subject"].astype(int)
    numbered = od.permanova(exp, "C(number) + visit", **{option: "number"})
    np.testing.assert_allclose(numbered[["F", "p"]], result[["F", "p"]])
    with pytest.raises(ValueError, match="'subject' is constant within"):
        od.permanova(exp, "subject", **{option: "subject"})


def test_the_units_as_a_later_term_are_the_residual_of_a_term_between_them():
    exp = trial([3] * 8)
    named = od.permanova(exp, "arm + subject + visit", by="terms", units="subject")
    plain = od.permanova(exp, "arm + visit", units="subject")
    np.testing.assert_allclose(named.loc[plain.index, ["F", "p"]], plain[["F", "p"]])


def test_a_series_is_shifted_in_its_own_order():
    rng = np.random.default_rng(0)
    samples = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=25), "x": rng.random(25)})
    exp = od.OrdinationExperiment(rng.random((25, 4)), samples)
    shifts = [np.roll(np.arange(25), step) for step in range(1, 25)]
    result = od.permanova(exp[rng.permutation(25)], "x", series="day")
    assert result.loc["x", "p"] == od.permanova(exp, "x", permutations=shifts).loc["x", "p"]
    assert "cyclic shifts along the series (day), all 25 enumerated" in repr(result)


def test_several_series_need_their_units():
    exp = trial([4] * 3)
    with pytest.raises(ValueError, match="share a value.*units="):
        od.permanova(exp, "visit", series="visit")
    with pytest.raises(ValueError, match="share a value.*name those with blocks=. Average"):
        od.permanova(exp, "visit", series="visit", units="arm")
    assert "all 64 enumerated" in repr(od.permanova(exp, "visit", series="visit", units="subject"))


@pytest.mark.parametrize(
    "test", [od.permanova, od.pairwise_permanova, od.anosim, od.project_covariates]
)
def test_groups_that_an_ordination_looks_past_are_its_blocks(test):
    """Permuted freely, this noise would seem to differ between the visits."""
    samples = trial([2] * 10).samples.astype(str)
    noise = od.OrdinationExperiment(np.random.default_rng(1).normal(size=(20, 200)), samples)
    pca = od.pca(noise, condition="subject")
    result = test(pca, "visit")
    assert "within blocks (subject)" in repr(result)
    assert result.table.equals(test(pca, "visit", blocks="subject").table)
    assert result.table["p"].item() > 0.05


def test_a_condition_spends_degrees_of_freedom():
    exp = trial([2] * 4)
    result = od.permanova(od.pca(exp, condition="subject"), "C(visit)")
    whole = od.permanova(exp, "subject + C(visit)", distance="euclidean", blocks="subject")
    assert result.loc["C(visit)", "F"] == pytest.approx(whole.loc["C(visit)", "F"])
    assert result.about.facts["residual"].startswith("df 3,")


@pytest.mark.parametrize("blocks", [None, "subject"])
def test_a_real_term_does_not_hide_another(blocks):
    exp, rng = trial([4] * 6), np.random.default_rng(0)
    exp.samples["x"] = rng.normal(size=24)
    effects = exp.samples[["visit", "x"]].to_numpy() @ (rng.normal(size=(2, 500)) * [[2], [0.3]])
    exp = od.OrdinationExperiment(effects + rng.normal(size=(24, 500)), exp.samples)
    options = {"distance": "euclidean", "blocks": blocks}
    ours, vegans = (od.permanova(exp, "visit + x", as_vegan=it, **options) for it in (False, True))
    np.testing.assert_allclose(ours["F"], vegans["F"])
    assert ours.loc["x", "p"] < 0.01 < 0.05 < vegans.loc["x", "p"]


def test_pairs_of_groups_count_the_degrees_of_freedom_of_a_condition():
    pca = od.pca(trial([2] * 6), condition="subject")
    whole, pairs = od.permanova(pca, "C(visit)"), od.pairwise_permanova(pca, "visit")
    np.testing.assert_allclose(pairs[["F", "p"]], whole[["F", "p"]])


def test_conditions_as_blocks():
    exp = trial([4] * 6)
    exp.samples["late"], exp.samples["x"] = exp.samples["visit"] > 1, np.arange(24.0) ** 2 % 7
    rda = od.rda(exp, "x", condition="subject + late")
    for result in (
        od.permanova(rda, "visit"),
        od.mantel(rda, exp),
        od.procrustes(od.pca(exp), rda),
    ):
        assert "within blocks (subject, late)" in repr(result)
    assert "free" in repr(od.permanova(od.rda(exp, "arm", condition="x"), "visit"))
    with pytest.raises(ValueError, match="'arm' is constant within.*Test the experiment"):
        od.anosim(rda, "arm")
    with pytest.raises(ValueError, match="Nothing can be tested.*condition="):
        od.permanova(rda, "arm")
    assert "shaped this ordination" in od.project_covariates(rda, ["arm"]).untested["arm"]


def test_a_matrix_may_count_from_0_or_1(exp):
    every = np.array(list(itertools.permutations(range(6))))[1:]
    for matrix in (every, every + 1.0, pd.DataFrame(every + 1)):
        assert od.permanova(exp, "x", permutations=matrix)["p"].equals(od.permanova(exp, "x")["p"])


def test_no_permutations(exp):
    result = od.permanova(exp, "g + x", permutations=0)
    assert result["F"].notna().all()
    assert result["p"].isna().all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"permutations": -1}, "whole number"),
        ({"permutations": 9.5}, "whole number"),
        ({"permutations": [0, 1, 2, 3, 4, 5]}, "a row for each permutation"),
        ({"permutations": [[0, 1, 2, 3, 4, 5], [0, 1, 2, 3, 4, 4]]}, "Row 1"),
        ({"permutations": [[0, 1, 2]]}, "3 columns, but 6 samples"),
        ({"permutations": [[0, 1, 2, 3, 4, 5]], "blocks": "x"}, "Leave out blocks="),
        ({"seed": None}, "seed="),
        ({"units": [1, 2, 3, 1, None, 3]}, "units= is missing for 1 sample: 's5'"),
        ({"blocks": [1, 2]}, "6 samples"),
        ({"series": "g"}, "text has no order"),
    ],
)
def test_bad_options(exp, options, message):
    with pytest.raises(ValueError, match=message):
        od.permanova(exp, "g", **options)


def test_threads_change_nothing(monkeypatch):
    exp = trial([4] * 40)
    usual = od.permanova(exp, "arm + visit").table
    monkeypatch.setenv("ORDINATE_THREADS", "1")
    pd.testing.assert_frame_equal(od.permanova(exp, "arm + visit").table, usual, check_exact=True)


@pytest.mark.parametrize("method", ["rda", "cca"])
def test_a_term_is_tested_as_if_the_others_were_conditions(method):
    """With terms that are uncorrelated, as vegan's test of a partial model."""
    rng = np.random.default_rng(0)
    counts = rng.poisson(9, size=(18, 5)) * rng.integers(1, 4, size=(18, 1))
    weights = counts.sum(axis=1) if method == "cca" else np.ones(18)
    raw = np.column_stack([np.ones(18), rng.normal(size=(18, 2))])
    columns = np.linalg.qr(raw * np.sqrt(weights)[:, None])[0] / np.sqrt(weights)[:, None]
    exp = od.OrdinationExperiment(counts, pd.DataFrame(columns[:, 1:], columns=["a", "b"]))
    fit = getattr(od, method)
    both = od.anova(fit(exp, "a + b"), by="margin")
    for term, other in ("ab", "ba"):
        alone = od.anova(fit(exp, term, condition=other))
        np.testing.assert_allclose(both.loc[[term], ["F", "p"]], alone[["F", "p"]])
