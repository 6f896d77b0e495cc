"""With no effect, p-values are uniform. Each simulation is seeded."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import pdist

import ordinate as od

RUNS = 200


def simulate(test):
    """The p-values of many runs: a column for each that ``test`` returns."""
    return np.array([np.ravel(test(np.random.default_rng(run), run)) for run in range(RUNS)]).T


def assert_uniform(*columns):
    for p in columns:
        counts = np.histogram(p - 1e-9, [0, 0.05, 0.25, 0.5, 0.75, 1])[0]
        assert stats.chisquare(counts, RUNS * np.array([0.05, 0.2, 0.25, 0.25, 0.25])).pvalue > 1e-3
        assert counts[0] <= stats.binom.ppf(0.999, RUNS, 0.05)


def distances(values, samples):
    return od.Distances.from_condensed(pdist(values), samples, "euclidean", {})


def frame(**columns):
    return pd.DataFrame(columns).rename(index=str)


@pytest.mark.filterwarnings("ignore:The difference in spread")
def test_independent_samples():
    samples = frame(group=np.repeat(list("abc"), [6, 9, 12]), x=np.arange(27.0) % 7)

    def test(rng, seed):
        values, other = rng.gamma(2, size=(2, 27, 4))
        data, options = distances(values, samples), {"permutations": 99, "seed": seed}
        return [
            *od.permanova(data, "group * x", **options)["p"],
            *od.dispersion(data, "group", **options)["p"],
            od.anosim(data, "group", **options).p,
            od.mantel(data, distances(other, samples), **options).p,
            od.procrustes(values, other, **options).p,
        ]

    assert_uniform(*simulate(test))


@pytest.fixture
def visits():
    """Twelve subjects in two arms, with three visits each in no order."""
    order = np.random.default_rng(0).permutation(36)
    subject, visit = order // 3, order % 3
    return frame(subject=subject, arm=np.array(["a", "b"])[subject % 2], visit=visit)


def repeated(rng, visits):
    """Subjects differ more than their visits do."""
    return 2 * rng.normal(size=(12, 4))[visits["subject"]] + rng.normal(size=(36, 4))


def test_repeated_measures(visits):
    def test(rng, seed):
        exp = od.OrdinationExperiment(values := repeated(rng, visits), visits)
        data, options = distances(values, visits), {"permutations": 99, "seed": seed}
        return [
            *od.permanova(data, "arm", **options)["p"],
            *od.permanova(data, "arm * visit", units="subject", **options)["p"],
            *od.project_covariates(od.pca(exp), ["arm", "visit"], units="subject", **options).table[
                "p"
            ],
        ]

    ignoring_subjects, *with_units = simulate(test)
    assert (ignoring_subjects <= 0.05).mean() > 0.3
    assert_uniform(*with_units)


def test_an_effect_within_units_does_not_leak_into_other_terms(visits):
    def test(rng, seed):
        data = distances(repeated(rng, visits) + 10 * visits[["visit"]].to_numpy(), visits)
        options = {"units": "subject", "by": "terms", "permutations": 99, "seed": seed}
        return od.permanova(data, "arm * visit", **options)["p"]

    arm, visit, interaction = simulate(test)
    assert (visit == 0.01).all()
    assert_uniform(arm, interaction)


def test_several_terms_between_units_in_a_wide_table(visits):
    visits["site"] = (visits["subject"] // 2 % 3).astype(str)

    def test(rng, seed):
        values = rng.normal(size=(12, 500))[visits["subject"]] / 2 + rng.normal(size=(36, 500))
        options = {"units": "subject", "permutations": 99, "seed": seed}
        return od.permanova(distances(values, visits), "arm + site", **options)["p"]

    assert_uniform(*simulate(test))


def test_blocks_and_series():
    samples = frame(day=np.arange(40), block=np.arange(40) // 8, wave=np.sin(np.arange(40) / 5))
    nearness = np.exp(3 * np.cos(2 * np.pi * np.subtract.outer(*[np.arange(40)] * 2) / 40))

    def test(rng, seed):
        seasonal = distances(nearness @ rng.normal(size=(40, 3)), samples)
        blocked = rng.normal(size=(5, 3))[samples["block"]] + rng.normal(size=(40, 3))
        options = {"permutations": 99, "seed": seed}
        return [
            od.permanova(seasonal, "wave", **options)["p"],
            od.permanova(seasonal, "wave", series="day", **options)["p"],
            od.permanova(distances(blocked, samples), "wave", blocks="block", **options)["p"],
        ]

    ignoring_time, *restricted = simulate(test)
    assert (ignoring_time <= 0.05).mean() > 0.3
    assert_uniform(*restricted)
