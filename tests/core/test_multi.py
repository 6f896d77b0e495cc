"""Several experiments over shared samples."""

import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from pandas.testing import assert_frame_equal

import ordinate as od

IDS = [f"m{number}" for number in range(8)]
DIETS = pd.DataFrame({"diet": ["fish", "sun"] * 4, "age": np.arange(8.0)}, IDS)


def table(seed, features, ids=IDS):
    return pd.DataFrame(
        np.random.default_rng(seed).random((len(ids), len(features))), ids, features
    )


GENES, LIPIDS = table(0, ["a", "b", "both"]), table(1, ["both", "c"])


@pytest.fixture
def multi():
    return od.MultiExperiment({"genes": GENES, "lipids": LIPIDS[::-1]}, DIETS.sort_values("diet"))


def test_parts_and_metadata_are_aligned_by_id(multi):
    assert list(multi) == ["genes", "lipids"]
    assert_frame_equal(multi["lipids"].to_frame(), LIPIDS)
    for each in (multi, multi["genes"], multi["lipids"]):
        assert_frame_equal(each.samples, DIETS)


def test_samples_that_a_part_lacks_are_refused_or_named():
    parts = {"genes": GENES[1:], "lipids": LIPIDS[:-1]}
    with pytest.raises(ValueError, match="'genes' lacks 'm0'; 'lipids' lacks 'm7'.*join='inner'"):
        od.MultiExperiment(parts)
    with pytest.warns(od.OrdinateWarning, match="Left out 2 samples.*'m0'.*'m7'"):
        inner = od.MultiExperiment(parts, DIETS, join="inner")
    assert_frame_equal(inner["lipids"].to_frame(), LIPIDS[1:-1])
    assert_frame_equal(inner.samples, DIETS[1:-1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (({},), "parts by name"),
        (([GENES, LIPIDS],), "parts by name"),
        (({"a/b": GENES},), "cannot name a part"),
        (({"genes": GENES[:4], "lipids": LIPIDS[4:]},), "No sample is in every part"),
        (({"genes": GENES}, DIETS[1:]), "part 'genes'.*'m0'"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        od.MultiExperiment(*arguments)


def test_the_input_is_left_alone():
    genes, lipids, samples = (
        od.OrdinationExperiment(GENES),
        od.OrdinationExperiment(LIPIDS),
        DIETS.copy(),
    )
    multi = od.MultiExperiment({"genes": genes, "lipids": lipids.adata}, samples)
    multi.samples.loc["m0", "age"] = 99
    for _, part in multi.items():
        od.pca(part)
        part.assays["X"][0, 0] = -1
    assert_frame_equal(samples, DIETS)
    for given, values in ((genes, GENES), (lipids, LIPIDS)):
        assert_frame_equal(given.to_frame(), values)
        assert given.samples.columns.empty
        assert not given.ordinations


def test_columns_are_shared_only_where_the_parts_agree():
    genes = od.OrdinationExperiment(GENES, DIETS.assign(batch=1, rin=7.5))
    lipids = od.OrdinationExperiment(LIPIDS, DIETS.astype({"diet": "category"}).assign(batch=2))
    with pytest.warns(od.OrdinateWarning, match="columns 'batch' differ"):
        multi = od.MultiExperiment({"genes": genes, "lipids": lipids})
    assert list(multi.samples) == ["diet", "age", "rin"]
    assert [part.samples["batch"].iloc[0] for _, part in multi.items()] == [1, 2]
    assert "own sample columns: 'batch'" in repr(multi)


def test_given_metadata_does_not_replace_a_part_s_unseen():
    genes = od.OrdinationExperiment(GENES, DIETS.assign(age=0))
    with pytest.warns(od.OrdinateWarning, match="disagree in 'age'"):
        multi = od.MultiExperiment({"genes": genes, "lipids": LIPIDS}, DIETS)
    assert multi["genes"].samples[["age", "age_table"]].iloc[-1].tolist() == [7, 0]


@pytest.mark.parametrize(
    "use",
    [
        lambda part: part,
        lambda part: part.copy(),
        lambda part: part[:, :2],
        lambda part: od.filter(part, min_samples=1),
        lambda part: od.most_variable(part, 2),
        lambda part: od.concat([part]),
        lambda part: part.rename(features=str.upper),
    ],
)
def test_a_part_that_is_held_sees_edits_of_a_frame_that_is_held(multi, use):
    samples, genes = multi.samples, multi["genes"]
    samples["cage"] = list("aabbccdd")
    samples.loc["m0", "diet"] = "sun"
    del samples["age"]
    assert_frame_equal(use(genes).samples[["diet", "cage"]], samples)
    assert "age" not in genes.samples


def test_tests_on_a_part_use_the_shared_metadata_as_it_is_now(multi):
    multi.samples["cage"] = list("aabbccdd")
    alone = od.OrdinationExperiment(GENES, multi.samples)
    assert_frame_equal(*(od.permanova(it, "cage").table for it in (multi["genes"], alone)))
    rda = od.rda(multi["genes"], "diet")
    assert [list(it.ordinations) for it in (multi["genes"], multi["lipids"], multi)] == [
        ["rda"],
        [],
        [],
    ]
    multi.samples.loc["m0", "diet"] = "sun"
    assert rda.edited_columns == ["diet"]


def test_a_new_order_of_categories_reaches_the_parts(multi):
    for order in (["fish", "sun"], ["sun", "fish"]):
        multi.samples["diet"] = pd.Categorical(DIETS["diet"].tolist(), order)
        assert multi["genes"].levels("diet") == order


def test_an_edit_in_a_part_stays_there_and_is_not_written_over(multi):
    multi["genes"].samples["age"] = 0.0
    assert_frame_equal(multi.samples, DIETS)
    multi.samples["age"] = 1.0
    with pytest.warns(od.OrdinateWarning, match="'age' of 'genes'"):
        assert multi["genes"].samples["age"].eq(0).all()
    assert multi["lipids"].samples["age"].eq(1).all()


def test_sorting_the_metadata_in_place_is_refused(multi):
    multi.samples.sort_values("diet", inplace=True)
    with pytest.raises(ValueError, match="new order"):
        multi["genes"]
    multi.samples = multi.samples
    assert_frame_equal(multi["genes"].samples, DIETS)


def test_subsetting_slices_all_parts_and_results(multi):
    multi.ordinations["genes"] = pca = od.pca(multi["genes"])
    fish = multi.subset("diet == 'fish'", features={"genes": ["b", "a"]})
    assert_frame_equal(fish["genes"].to_frame(), GENES[::2][["b", "a"]])
    assert_frame_equal(fish["lipids"].to_frame(), LIPIDS[::2])
    assert_frame_equal(fish.ordinations["genes"].scores(), pca.scores()[::2])
    assert_frame_equal(fish.ordinations["genes"].loadings(), pca.loadings().loc[["b", "a"]])
    assert fish["genes"].ordinations["pca"].subset_note
    fish.samples["age"] = 0
    assert_frame_equal(multi["genes"].samples, DIETS)
    with pytest.raises(ValueError, match="by part"):
        multi.subset(features=["a"])
    with pytest.raises(KeyError, match="part 'gene'"):
        multi.subset(features={"gene": ["a"]})


def test_results_of_the_whole_tell_apart_features_of_one_id(multi):
    multi.ordinations["pca"] = pca = od.pca(multi["lipids"])
    stored = multi.ordinations["pca"].loadings()
    assert stored.index.tolist() == ["lipids:both", "lipids:c"]
    assert np.array_equal(stored, pca.loadings())
    with pytest.raises(ValueError, match="in the part or experiment that it was fitted on"):
        od.permanova(multi.ordinations["pca"], "diet")


def test_outside_coordinates_get_the_shared_metadata(multi):
    multi.ordinations["umap"] = coordinates = table(2, ["U1", "U2"])[::-1]
    alone = od.OrdinationExperiment(GENES, DIETS)
    alone.ordinations["umap"] = coordinates
    assert_frame_equal(*(od.project_covariates(it, ["diet", "age"]).table for it in (multi, alone)))
    legend = od.plot.samples(multi, color="diet").get_legend()
    assert {"fish", "sun"} <= {text.get_text() for text in legend.get_texts()}


@pytest.mark.parametrize(
    "call",
    [
        od.pca,
        od.nmds,
        od.distance,
        od.OrdinationExperiment,
        od.plot.samples,
        od.anova,
        lambda it: od.permanova(it, "diet"),
        lambda it: od.transform(it, "sqrt"),
    ],
)
def test_a_method_of_one_table_says_to_choose_a_part(multi, call):
    with pytest.raises(ValueError, match=r"Choose a part, as in multi\['genes'\]"):
        call(multi)


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:.*var_names")
def test_a_mudata_that_is_held_does_not_bring_back_old_metadata(multi):
    mdata = multi.mdata
    multi.samples = DIETS.assign(age=1.5)
    mdata.update()
    assert multi["genes"].samples["age"].eq(1.5).all()


def test_a_part_that_lost_samples_in_place_is_refused_by_the_whole(multi):
    multi["genes"].adata._inplace_subset_obs(IDS[1:])
    with pytest.raises(ValueError, match="part 'genes' were changed in place"):
        multi.subset(IDS[2:])
    with pytest.warns(od.OrdinateWarning, match="'m0'"):
        assert len(od.MultiExperiment(dict(multi), join="inner").samples) == 7


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:.*var_names")
def test_the_mudata_is_live(multi):
    mdata = multi.mdata
    assert mdata is multi.mdata
    assert mdata.shape == (8, 5)
    assert mdata["genes"] is multi["genes"].adata
    mdata.obs["cage"] = list("aabbccdd")
    mdata.obsm["X_umap"] = GENES.to_numpy()[:, :2]
    assert multi["lipids"].samples["cage"].tolist() == list("aabbccdd")
    assert np.array_equal(multi.ordinations["umap"].scores(), GENES.iloc[:, :2])
    multi.ordinations["genes"] = pca = od.pca(multi["genes"])
    del multi.ordinations["umap"]
    assert "X_umap" not in multi.mdata.obsm
    mdata.update()
    for each in (multi, od.MultiExperiment(multi.mdata)):
        assert np.array_equal(each.ordinations["genes"].loadings(), pca.loadings())
        assert_frame_equal(each.samples, DIETS.assign(cage=list("aabbccdd")), check_like=True)


@pytest.mark.slow
def test_mudata_is_imported_only_for_the_mudata(tmp_path):
    code = "import sys, ordinate as od; od.datasets.nutrimouse().write('x.h5mu'); od.read('x.h5mu')"
    code += "; assert 'mudata' not in sys.modules"
    subprocess.run(
        [sys.executable, "-c", f"import os; os.chdir({str(tmp_path)!r}); {code}"], check=True
    )


def test_nutrimouse_is_balanced_and_its_lipids_are_percentages():
    mice = od.datasets.nutrimouse()
    assert [part.shape for _, part in mice.items()] == [(40, 120), (40, 21)]
    assert mice.samples.value_counts().tolist() == [4] * 10
    assert np.allclose(mice["lipids"].to_frame().sum(axis=1), 100, atol=0.1)


class Several(RuleBasedStateMachine):
    """Whatever is done, each sample keeps its values, metadata and scores in every part."""

    @initialize()
    def start(self):
        self.tables, self.samples, self.scores = (
            {"genes": GENES, "lipids": LIPIDS},
            DIETS.copy(),
            None,
        )
        self.multi = od.MultiExperiment(self.tables, DIETS)

    def relabel(self, change):
        self.tables = {name: change(it) for name, it in self.tables.items()}
        self.samples = change(self.samples).copy()
        self.scores = None if self.scores is None else change(self.scores)

    @rule(data=st.data())
    def subset(self, data):
        ids = data.draw(
            st.lists(st.sampled_from(list(self.samples.index)), min_size=3, unique=True)
        )
        self.multi = self.multi.subset(ids)
        self.relabel(lambda it: it.loc[ids])

    @rule(name=st.sampled_from(["age", "mg/L"]), value=st.integers(0, 3))
    def edit_metadata(self, name, value):
        for frame in (self.multi.samples, self.samples):
            frame.loc[frame.index[0], name] = float(value)

    @rule()
    def rename_in_place(self):
        self.multi.samples.index = self.multi.samples.index + "x"
        self.relabel(lambda it: it.set_axis(it.index + "x"))

    @precondition(lambda self: self.tables["genes"].shape[1] > 2)
    @rule()
    def filter_features_in_place(self):
        self.multi["genes"].adata._inplace_subset_var(["a", "b"])
        self.tables["genes"] = self.tables["genes"][["a", "b"]]

    @rule(part=st.sampled_from(["genes", "lipids"]))
    def fit(self, part):
        self.multi.ordinations["genes"] = pca = od.pca(self.multi[part])
        self.scores = pca.scores()

    @rule()
    def look_at_the_mudata(self):
        assert self.multi.mdata.obs_names.tolist() == self.samples.index.tolist()

    @rule(how=st.sampled_from(["copy", "pickle", "file"]))
    def duplicate(self, how):
        if how == "file":
            with tempfile.TemporaryDirectory() as folder:
                self.multi.write(Path(folder, "saved.h5mu"))
                self.multi = od.read(Path(folder, "saved.h5mu"))
        else:
            self.multi = (
                self.multi.copy() if how == "copy" else pickle.loads(pickle.dumps(self.multi))
            )

    @invariant()
    def matches_the_model(self):
        pairs = [(self.multi.samples, self.samples)]
        for name, part in self.multi.items():
            pairs += [(part.to_frame(), self.tables[name]), (part.samples, self.samples)]
        if self.scores is not None:
            pairs.append((self.multi.ordinations["genes"].scores(), self.scores))
        for found, expected in pairs:
            assert_frame_equal(found, expected, check_index_type=False, check_column_type=False)


TestSeveral = pytest.mark.slow(Several.TestCase)
TestSeveral.settings = settings(
    max_examples=25, stateful_step_count=10, deadline=None, derandomize=True, database=None
)
