"""The experiment's tree: against ape and scikit-bio, and through every verb."""

import gzip
import hashlib
import runpy
import zipfile

import numpy as np
import pandas as pd
import pytest
from support import real_file, reference

import ordinate as od
from ordinate.reporting.context import ReportContext
from ordinate.reporting.script.source import write_script

TEXT = "((a:1,b:2)90:1,(c:0.5,d:3,spare:1):2,e:0);"
PRUNED = "((a:1.0,b:2.0)90:1.0,(c:0.5,d:3.0):2.0,e:0.0);"
each_of_ape = pytest.mark.parametrize("name", list(reference("tree")))


def experiment(features, tree=None, samples=("s1", "s2", "s3", "s4")):
    counts = np.random.default_rng(0).integers(1, 9, (len(samples), len(features)))
    table = pd.DataFrame(counts, list(samples), list(features))
    return od.OrdinationExperiment(table, rows="samples", tree=tree)


def distances(tree, ids):
    """Between these tips, and from the root, by one pass up the tree."""
    below = tree.names[:, None] == np.array(ids, object)
    below[np.setdiff1d(np.arange(len(below)), tree.tip_nodes)] = False
    for node, parent in enumerate(tree.parents[:-1]):
        below[parent] |= below[node]
    shared = (below[:-1].T * tree.lengths[:-1]) @ below[:-1]
    depths = shared.diagonal()
    return depths[:, None] + depths - 2 * shared, depths


def assert_distances(tree, ids, between, depths):
    assert sorted(tree.tips) == sorted(ids)
    for found, expected in zip(distances(tree, ids), (between, depths), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12 * np.max(depths))


@each_of_ape
def test_distances_are_those_of_ape_whatever_features_go(name):
    known, rng = reference("tree")[name], np.random.default_rng(0)
    tips, between, depths = (np.array(known[key]) for key in ("tips", "between", "depths"))
    exp = experiment(tips, known["newick"])
    for size in (len(tips), len(tips) - 1, 6, 3, 2, 1):
        kept = rng.permutation(len(tips))[:size]
        assert_distances(exp[:, kept].tree, tips[kept], between[np.ix_(kept, kept)], depths[kept])


@each_of_ape
def test_the_arrays_of_ape_give_the_tree_that_it_writes(name):
    known = reference("tree")[name]
    parts = (known[key] for key in ("edge", "tips", "lengths", "node_labels", "root_length"))
    tree, written = od.Tree.from_phylo(*parts), od.Tree.read(known["newick"])
    assert (list(tree.parents), list(tree.names)) == (list(written.parents), list(written.names))
    np.testing.assert_allclose(tree.lengths, written.lengths, rtol=1e-11)


@pytest.mark.parametrize("edge", [[[3, 1], [3, 1]], [[3, 1], [9, 2]], [[4, 1], [2, 3], [3, 2]]])
def test_edges_that_are_no_tree_are_refused(edge):
    with pytest.raises(ValueError, match="one tree"):
        od.Tree.from_phylo(edge, "ab")


@pytest.mark.slow
@pytest.mark.parametrize("file", ["tree.qza", "GP_tree_rand_short.newick.gz"])
def test_real_trees_agree_with_scikit_bio(file):
    skbio, path = pytest.importorskip("skbio"), real_file("ORDINATE_FORMATS", file)
    if file.endswith(".gz"):
        text = gzip.decompress(path.read_bytes()).decode()
    else:
        with zipfile.ZipFile(path) as archive:
            text = archive.read(next(it for it in archive.namelist() if ".nwk" in it)).decode()
    theirs = skbio.TreeNode.read([text])
    tips = [tip.name for tip in theirs.tips()]
    for ids in (tips, tips[::7]):
        between = theirs.cophenet(ids).data
        depths = [theirs.distance(theirs.find(it)) for it in ids]
        ours = experiment(ids, path).tree
        for tree in (ours, experiment(ids, theirs).tree):
            assert_distances(tree, ids, between, depths)
        for back in (ours.to_skbio(), skbio.TreeNode.read([ours.to_newick()])):
            np.testing.assert_allclose(back.cophenet(ids).data, between, atol=1e-12)


@pytest.mark.slow
def test_a_tree_node_is_matched_though_scikit_bio_made_spaces_of_its_underscores():
    node = pytest.importorskip("skbio").TreeNode.read(["((OTU_1:1,OTU_2)x:1,z:2);"])
    expected = "('OTU_1':1.0,'OTU_2')x:1.0;"
    tree = experiment(["OTU_1", "OTU_2"], node.find("x")).tree
    assert tree.to_newick() == od.Tree.read(tree.to_skbio()).to_newick() == expected


@pytest.mark.slow
def test_global_patterns_has_its_tree():
    exp = od.datasets.global_patterns()
    assert sorted(exp.tree.tips) == sorted(exp.features.index)
    assert np.nansum(exp.tree.lengths) == pytest.approx(577.69399, rel=1e-9)  # by phyloseq


def test_the_root_polytomies_and_zero_lengths_stay():
    exp = experiment("edcba", TEXT)
    assert exp.tree.to_newick() == PRUNED
    assert exp[:, ["a", "b"]].tree.to_newick() == "((a:1.0,b:2.0)90:1.0);"
    assert exp[:, ["a", "d", "e"]].tree.to_newick() == "(a:2.0,d:5.0,e:0.0);"
    assert "5 tips, and 1 spare" in repr(exp)


def test_a_length_that_is_partly_unknown_is_missing():
    assert experiment("ac", "((a:1,b:1),c:1);").tree.to_newick() == "(a,c:1.0);"


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("(E_coli,'B subtilis','x_y');", ["E coli", "B_subtilis", "x_y"]),
        ("(a_b,'a b');", ["a_b", "a b"]),
        ("('''a b''',c);", ["a b", "'c'"]),
        ("((1,01)2,(2,1e3)1);", ["1", "01", "2", "1e3"]),
    ],
)
def test_tips_are_matched_by_id(text, ids):
    assert list(experiment(ids[::-1], text).tree.tips) == ids


def test_spare_tips_may_be_unnamed_or_repeated():
    assert experiment("ab", "(a,x,x,,b);").tree.to_newick() == "(a,b);"


@pytest.mark.parametrize(
    ("text", "ids", "message"),
    [
        ("((a,b)c,d);", "abc", "no tip for 1 of the 3 features: 'c'.*has_tips"),
        ("(x,y);", "ab", "'a', 'b'. Its tips are 'x', 'y'.*rename"),
        ("(a,a,b);", "ab", "'a' each match several tips"),
        ("('a b_c','a_b c');", ["a b c"], "several tips"),
        ("(a_b,c);", ["a_b", "a b"], "no tip.*'a b'"),
    ],
)
def test_a_tree_that_does_not_fit_changes_nothing(text, ids, message):
    exp = experiment(ids)
    with pytest.raises(ValueError, match=message):
        exp.tree = text
    assert exp.tree is None
    assert not exp.history


def test_the_remedy_works():
    exp = experiment("abz")
    exp = exp[:, od.Tree.read(TEXT).has_tips(exp.features.index)]
    exp.tree = TEXT
    assert list(exp.tree.tips) == ["a", "b"]
    exp.tree = None
    assert exp.tree is None


def test_it_cannot_be_edited_behind_the_experiment():
    with pytest.raises(ValueError, match="read-only"):
        experiment("ab", "(a:1,b:1);").tree.lengths[0] = 2


def test_ids_that_change_in_the_anndata_are_noticed():
    exp = experiment("ab", TEXT)
    exp.adata.var_names = ["a", "z"]
    assert "out of date" in repr(exp)
    with pytest.raises(ValueError, match="no tip.*'z'"):
        _ = exp.tree


@pytest.mark.parametrize(
    "verb",
    [
        lambda exp: exp.copy(),
        lambda exp: exp[1:, 1:],
        lambda exp: od.filter(exp, min_count=6, min_samples=2),
        lambda exp: od.most_variable(exp, 3),
        lambda exp: od.rarefy(exp, 1, seed=0),
        lambda exp: od.merge_samples(exp, "pair"),
        lambda exp: exp.rename(samples=str.upper),
        lambda exp: od.concat([exp[:2], exp[2:]]),
        lambda exp: od.OrdinationExperiment(exp.adata, exp.samples[["pair"]].add_suffix("2")),
    ],
)
def test_it_survives(verb):
    exp = experiment("abcde", TEXT)
    exp.samples["pair"] = list("xxyy")
    made = verb(exp)
    ids = list(made.features.index)
    assert_distances(made.tree, ids, *distances(od.Tree.read(TEXT), ids))


def test_tips_are_renamed_with_their_features():
    exp = experiment("abcde", TEXT)
    renamed = exp.rename(features={"a": "c", "c": "a", "e": "spare"})
    assert renamed.tree.to_newick() == "((c:1.0,b:2.0)90:1.0,(a:0.5,d:3.0):2.0,spare:0.0);"
    assert exp.tree.to_newick() == PRUNED


def test_aggregating_drops_it_and_says_so(caplog):
    exp = experiment("abcde", TEXT)
    exp.features["kind"] = list("aabbe")  # names that are tips, too
    assert od.aggregate(exp, "kind").tree is None
    assert [it.levelname for it in caplog.records if "tree is dropped" in it.message] == ["WARNING"]


def test_concat_joins_parts_that_lost_different_tips():
    exp = experiment("abcde", TEXT)
    assert od.concat([exp[:2, :2], exp[2:, 2:]], join="outer").tree.to_newick() == PRUNED


@pytest.mark.parametrize("tree", [None, "(e:0,(b:2,a:1):1);", TEXT.replace("d:3", "d:4")])
def test_concat_takes_a_tree_that_has_every_feature_and_contradicts_no_other(tree):
    parts = [experiment("abcde", TEXT), experiment("abe", tree, ["t1"])]
    assert od.concat(parts, join="outer").tree.to_newick() == PRUNED


@pytest.mark.parametrize(
    ("ids", "tree", "message"),
    [
        ("abe", "((a:1,b:2.1):1,e:0);", "different trees"),
        ("abe", "((a:1,e:0):1,b:2);", "different trees"),
        ("ab", "(a:1,b:2);", "different trees"),
        ("az", None, "no tip for 'z'"),
    ],
)
def test_concat_refuses_other_trees(ids, tree, message):
    with pytest.raises(ValueError, match=f"{message}.*exp.tree = None"):
        od.concat([experiment("abcde", TEXT), experiment(ids, tree, ["t1"])], join="outer")


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".h5ad", ".zarr", ".xlsx", ""])
def test_it_is_saved(suffix, tmp_path):
    if suffix == ".zarr":
        pytest.importorskip("zarr")
    ids = ["007", "é_'x'", "a  b"]
    exp = experiment(ids, f"((007:0.1,'é_''x''')'{'=1 + ' * 8_000}':1e-30,'a  b':0,spare:1);")
    exp.write(path := tmp_path / f"saved{suffix}")
    od.read(path).write(again := tmp_path / "again.h5ad")
    assert od.read(again).tree.to_newick() == exp.tree.to_newick()


@pytest.mark.slow
def test_a_ladder_needs_no_recursion(tmp_path):
    ids = [f"t{number}" for number in range(20_000)]
    text = "(" * (len(ids) - 1) + "t0:1.0" + "".join(f",{it}:1.0):1.0" for it in ids[1:]) + ";"
    experiment(ids, text).write(tmp_path / "ladder.h5ad")
    exp = od.read(tmp_path / "ladder.h5ad")
    assert exp.tree.to_newick() == text
    assert exp[:, "t0"].tree.to_newick() == "(t0:19999.0):1.0;"


@pytest.mark.slow
@pytest.mark.parametrize("as_file", [True, False])
def test_the_report_names_the_tree_and_its_script_assigns_it(as_file, tmp_path, monkeypatch):
    experiment("abcde").to_frame().to_csv(tmp_path / "table.csv", index_label="sample")
    (path := tmp_path / "tree.nwk").write_text(TEXT)
    exp = od.read(tmp_path / "table.csv", tree=path if as_file else TEXT)[:, 1:]
    od.pca(exp, 2)
    od.report(exp, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert ("tree was read from tree.nwk" if as_file else "tree was supplied") in page
    assert (hashlib.sha256(TEXT.encode()).hexdigest() in page) == as_file
    assert tmp_path.name not in page
    monkeypatch.chdir(tmp_path)
    script = write_script(ReportContext(exp, list(exp.ordinations.values())), []).text
    (tmp_path / "script.py").write_text(script, encoding="utf-8")
    assert runpy.run_path("script.py")["exp"].tree.to_newick() == exp.tree.to_newick()
    if as_file:
        path.write_text(PRUNED)
        with pytest.raises(SystemExit, match="tree.nwk"):
            runpy.run_path("script.py")
