"""Repeated measures: each term is judged in the error strata in which it varies."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import real_file, reference

import ordinate as od
from ordinate.numerics.stats.permutations import Exchanges

AOV = reference("strata")
EUCLIDEAN = {"distance": "euclidean", "units": "subject"}


def study(sizes, shift=0.0, seed=0):
    """Subjects with so many visits. The first half are treated, and shifted."""
    rng, subject = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    dose = (subject < len(sizes) / 2) * 1.0
    week = np.concatenate([np.arange(size) for size in sizes])
    samples = pd.DataFrame({"subject": subject, "week": week, "dose": dose})
    samples["arm"] = np.where(dose, "treated", "control")
    values = rng.normal(size=(len(subject), 6)) + rng.normal(size=(len(sizes), 6))[subject]
    return od.OrdinationExperiment(values + shift * dose[:, None], samples)


def with_effect(exp, effect):
    return od.OrdinationExperiment(exp.to_frame().add(effect, axis=0), exp.samples.copy())


@pytest.mark.parametrize("method", ["permanova", "rda", "dbrda"])
def test_a_split_plot_as_in_r(method):
    exp = od.OrdinationExperiment(np.array(AOV["values"]), pd.DataFrame(AOV["samples"]))
    formula, options = "age + arm * C(week)", {"by": "terms", "units": "subject"}
    if method == "permanova":
        result = od.permanova(exp, formula, distance="euclidean", **options)
        np.testing.assert_allclose(result["ss"], AOV["rows"]["ss"])
    else:
        distance = {"distance": "euclidean"} if method == "dbrda" else {}
        result = od.anova(getattr(od, method)(exp, formula, **distance), **options)
    np.testing.assert_allclose(result["F"], AOV["rows"]["F"])
    for df, residual_df in zip(AOV["rows"]["df"], AOV["rows"]["residual_df"], strict=True):
        assert f"F({df}, {residual_df})" in repr(result)


def test_vegans_f_is_against_the_whole_residual():
    exp = study([3] * 8)
    result = od.permanova(exp, "arm + week", as_vegan=True, **EUCLIDEAN)
    np.testing.assert_allclose(
        result["F"], od.permanova(exp, "arm + week", distance="euclidean")["F"]
    )
    assert "as_vegan=True" in repr(result)


@pytest.mark.parametrize("by", [None, "terms", "margin"])
def test_an_interaction_that_holds_a_shift_between_units(by):
    rda = od.rda(study([5] * 12, shift=5), "dose:C(week)", condition="C(week)")
    result = od.anova(rda, by=by, units="subject")
    assert result["p"].item() == pytest.approx(1 - (1 - 2 / 924) ** 2)
    assert "between units, F(1, 10)" in repr(result)
    assert "within units, F(4, 40)" in repr(result)


def p_of_covariate(name, exp):
    if name == "permanova":
        return od.permanova(exp, "x", **EUCLIDEAN).loc["x", "p"]
    if name == "project_covariates":
        return od.project_covariates(od.pca(exp), ["x"], units="subject").table.loc["x", "p"]
    x = od.OrdinationExperiment(exp.samples[["x"]], exp.samples.copy())
    if name == "procrustes":
        return od.procrustes(od.pca(exp), od.pca(x), units="subject").p
    return od.mantel(exp, x, **EUCLIDEAN).p


@pytest.mark.slow
@pytest.mark.parametrize("name", ["permanova", "project_covariates", "mantel", "procrustes"])
@pytest.mark.parametrize("sizes", [[5] * 12, range(2, 14)], ids=["equal", "unequal"])
@pytest.mark.parametrize("moved", [0, 0.1])
def test_a_covariate_that_hardly_moves_within_units(name, sizes, moved):
    exp, rng = study(sizes), np.random.default_rng(1)
    level = np.linspace(-2, 2, 12)[rng.permutation(12)][exp.samples["subject"]]
    exp = with_effect(exp, 2 * level)
    exp.samples["x"] = level + moved * rng.normal(size=len(level))
    assert p_of_covariate(name, exp) < 0.01


def test_a_covariate_whose_effect_is_only_within_units():
    exp = study([5] * 12)
    exp.samples["age"] = 10 * exp.samples["subject"] + exp.samples["week"]
    result = od.permanova(with_effect(exp, exp.samples["week"]), "age", **EUCLIDEAN)
    assert result.loc["age", "p"] < 0.01
    assert f"within units, F(1, 47) = {result.loc['age', 'F']:.4g}" in repr(result)


def test_visits_that_follow_the_group():
    exp = study([2] * 6 + [9] * 6, shift=3)
    fit = od.rda(exp, "arm", condition="C(week)")
    for p in (
        od.permanova(exp, "arm * C(week)", **EUCLIDEAN).loc["arm", "p"],
        od.pairwise_permanova(exp, "arm", **EUCLIDEAN)["p"].item(),
        od.anova(fit, by="axis", units="subject")["p"].item(),
        od.anosim(exp, "arm", **EUCLIDEAN).p,
        od.project_covariates(od.pca(exp), ["arm"], units="subject").table["p"].item(),
    ):
        assert p == pytest.approx(2 / 924, abs=0.002)


def test_time_does_not_pass_for_a_group_with_fewer_visits():
    exp = study([2] * 6 + [9] * 6)
    trend = with_effect(exp, 5 * exp.samples["week"])
    plain, timed = (od.permanova(it, "arm + week", **EUCLIDEAN) for it in (exp, trend))
    np.testing.assert_allclose(timed.loc["arm", "F"], plain.loc["arm", "F"])
    assert timed.loc["arm", "p"] == plain.loc["arm", "p"]


def test_mice_with_unequal_numbers_of_samples():
    mice = od.read(real_file("ORDINATE_FORMATS", "ps1.rds"))
    assert od.permanova(mice, "sex + ageBin", units="host_subject_id")["p"].notna().all()
    result = od.permanova(mice, "sex + ageBin", units="host_subject_id", transform="none")
    assert result.loc["sex", "p"] > 0.05
    assert result.loc["ageBin", "p"] < 0.01
    assert "between units, F(1, 10)" in repr(result)


@pytest.mark.parametrize(
    ("option", "reason"), [("units", "only 6 arrangements"), ("blocks", "constant within each")]
)
def test_the_other_rows_stand(option, reason):
    result = od.permanova(study([5] * 4), "arm + week", distance="euclidean", **{option: "subject"})
    assert result["p"].isna().tolist() == [True, False]
    assert "No p for 'arm'" in repr(result)
    assert reason in repr(result)


def test_units_within_blocks_are_judged_without_the_blocks_effect():
    exp = study([2, 3, 4] * 4)
    exp.samples["site"] = exp.samples["subject"] % 2
    apart = with_effect(exp, 9 * exp.samples["site"])
    near, far = (od.permanova(it, "arm", blocks="site", **EUCLIDEAN) for it in (exp, apart))
    np.testing.assert_allclose(near[["F", "p"]], far[["F", "p"]])
    assert "whole units (subject) within blocks (site), all 400 enumerated" in repr(near)


def test_the_strata_of_a_cca_are_weighted():
    exp = study([3] * 8)
    counts = np.random.default_rng(0).poisson(np.exp(2 + exp.to_frame().to_numpy()))
    exp = od.OrdinationExperiment(counts, exp.samples)
    within = od.anova(od.cca(exp, "week", condition="C(subject)"))
    result = od.anova(od.cca(exp, "week"), units="subject")
    assert result["F"].item() == pytest.approx(within["F"].item())


def test_every_arrangement_is_tried_once():
    values, strata = np.array([0, 1, 2, 0, 1, 0, 1, 1]), np.array([0, 1, 0, 0, 1, 1, 0, 1])
    exchanges = Exchanges.within(strata)
    orders = exchanges.distinct(values)
    assert (values[orders[0]] == values).all()
    assert (strata[orders] == strata).all()
    assert len(np.unique(values[orders], axis=0)) == len(orders) == exchanges.count_distinct(values)


def test_the_p_between_units_is_exact():
    exp = study([3] * 10, shift=0.5)
    means = exp.to_frame().groupby(exp.samples["subject"]).mean().to_numpy()
    centred = means - means.mean(axis=0)
    sums = np.array(
        [(centred[list(it)].sum(axis=0) ** 2).sum() for it in combinations(range(10), 5)]
    )
    expected = np.mean(sums >= sums[0] - 1e-9)
    assert od.permanova(exp, "arm", **EUCLIDEAN).loc["arm", "p"] == pytest.approx(expected)


@pytest.mark.slow
def test_the_p_of_both_strata_is_uniform():
    found = []
    for seed in range(200):
        exp = study([2, 3, 4] * 4, seed=seed)
        exp.samples["x"] = np.random.default_rng([1, seed]).normal(size=36)
        found.append(od.permanova(exp, "x", permutations=99, seed=seed, **EUCLIDEAN)["p"].item())
    assert stats.kstest(found, "uniform").pvalue > 0.01


def test_units_that_each_take_their_own_course_show_no_effect_of_time():
    exp = study([6] * 8)
    slopes = np.array([3, -3, 2, -2, 4, -1, 3, 1])[exp.samples["subject"]]
    exp = with_effect(exp, slopes * exp.samples["week"])
    result = od.permanova(exp, "week", **EUCLIDEAN)
    assert od.permanova(exp, "week", distance="euclidean", blocks="subject")["p"].item() < 0.05

    week = exp.samples["week"] - 2.5
    trends = exp.to_frame().mul(week, axis=0).groupby(exp.samples["subject"]).sum().to_numpy()
    sums = ((np.array(list(product([1, -1], repeat=8))) @ trends) ** 2).sum(axis=1)
    assert result["p"].item() == pytest.approx(np.mean(sums >= sums[0] * (1 - 1e-9)))
    assert result["p"].item() > 0.2
    assert result["scheme"].item() == "within units (subject) by sign flips, all 256 enumerated"


def test_where_all_units_agree_permutations_give_p():
    exp = study([6] * 4)
    result = od.permanova(with_effect(exp, 2 * exp.samples["week"]), "week", **EUCLIDEAN)
    assert result["p"].item() == 0.001


def test_samples_that_repeat_their_unit_leave_nothing_to_test_within():
    exp = study([3] * 8)
    copies = exp.to_frame().groupby(exp.samples["subject"]).transform("mean")
    result = od.permanova(od.OrdinationExperiment(copies, exp.samples), "arm + week", **EUCLIDEAN)
    assert result["p"].isna().tolist() == [False, True]
    assert "all alike" in repr(result)
