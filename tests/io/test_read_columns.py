"""Tables of unknown programs: which columns are data, and advice that works to the letter."""

import ast
import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import ordinate as od

TWO_BLOCKS = ",a_LFQ,b_LFQ,a,b\nQ1,11,19,10,20\nQ2,33,4,30,5\n"
LFQ = {"Q1": {"a": 11, "b": 19}, "Q2": {"a": 33, "b": 4}}
SERIES = "gene,Score,S1,S2,S3,S4\ng1,0.5,1,2,3,5\ng2,0.7,5,6,7,9\n"


def advice(path, **options):
    """The error's text, and what each call in it reads."""
    with pytest.raises(ValueError, match="reads it") as caught:
        od.read(path, **options)
    lines = [it.strip() for it in str(caught.value).splitlines() if it.startswith("  od.read(")]
    calls = [ast.parse(line, mode="eval").body for line in lines]
    return str(caught.value), [
        od.read(
            ast.literal_eval(call.args[0]),
            **{it.arg: ast.literal_eval(it.value) for it in call.keywords},
        )
        for call in calls
    ]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_columns_picks_by_pattern_or_list(tmp_path, suffix):
    frame = pd.DataFrame({"protein": ["Q1", "Q2"], "a_LFQ": [11, 33], "b_LFQ": [19, 4]})
    frame = frame.assign(score=[0.5, 2], mixed=["1", "2;3"])
    path = tmp_path / f"table.{suffix}"
    getattr(frame, f"to_{suffix}".replace("xlsx", "excel"))(path, index=False)
    exp = od.read(path, columns="*_LFQ")
    assert exp.to_frame().to_dict() == LFQ
    assert exp.features["score"].tolist() == [0.5, 2]
    assert "'score', 'mixed', as metadata" in repr(exp)
    assert od.read(path, columns=["b_LFQ"]).samples.index.tolist() == ["b_LFQ"]
    with pytest.raises(KeyError, match="no column 'iBAQ"):
        od.read(path, columns="iBAQ *")


def test_two_blocks_are_shown_with_a_call_for_each(save):
    text, (first, second) = advice(save(TWO_BLOCKS), rows="features")
    assert "'a_LFQ', 'b_LFQ'\n    'a', 'b'" in text
    assert first.to_frame().to_dict() == LFQ
    assert advice(save(TWO_BLOCKS))[1][0].to_frame().to_dict() == LFQ
    assert od.read(save(TWO_BLOCKS), columns="*_LFQ").to_frame().to_dict() == LFQ
    assert second.to_frame().loc["a"].tolist() == [10, 30]
    assert od.read(save(TWO_BLOCKS), rows="features", columns="*").shape == (4, 2)


@pytest.mark.parametrize(
    ("header", "samples"),
    [
        ("gene,a count,b count,a TPM,b TPM", ["a", "b"]),
        ("protein,Score,Unique,Area: a,Area: b", ["a", "b"]),
        ("protein,a Intensity,b Intensity,a Top Intensity,b Top Intensity", ["a", "b"]),
        ("gene,Score,S1,S2,S3,S4", ["S1", "S2", "S3", "S4"]),
    ],
)
def test_evident_blocks_are_refused(save, header, samples):
    row = ",".join(["1", "20", "3", "9", "4"][: header.count(",")])
    _, readings = advice(save(f"{header}\nx,{row}\ny,{row}\n"))
    assert samples in [exp.samples.index.tolist() for exp in readings]


@pytest.mark.parametrize(
    "header",
    [
        "gene,ctrl_1,ctrl_2,treated_1,treated_2",
        "gene,P1_pre,P2_pre,P1_post,P2_post",
        "gene,ctrl_1_count,ctrl_2_count,ko_1_count,ko_2_count",
        "gene,S1,S2,S3,S4,Blank",
        "gene,WT1,WT2,WT1_2,WT2_2",
        "sample,Sepal.Length,Sepal.Width,Petal.Length,Petal.Width",
    ],
)
def test_a_design_is_not_taken_for_blocks(save, header):
    row = ",".join(["1", "20", "3", "9", "4"][: header.count(",")])
    assert od.read(save(f"{header}\nx,{row}\ny,{row}\n")).to_frame().size == 2 * header.count(",")


def test_metadata_picks_the_data_by_id(save):
    samples = pd.DataFrame({"g": list("xyxy")}, ["S1", "S2", "S3", "S4"])
    with pytest.warns(od.OrdinateWarning, match="no row for 'Score'"):
        assert od.read(save(SERIES), samples=samples).shape == (4, 2)
    with pytest.warns(od.OrdinateWarning), pytest.raises(ValueError, match="missing.*'S4'"):
        od.read(save(SERIES), samples=samples[:3])
    samples = pd.DataFrame({"g": ["x", "y"]}, ["a", "b"])
    with pytest.warns(od.OrdinateWarning, match="'a_LFQ', 'b_LFQ'"):
        assert od.read(save(TWO_BLOCKS), samples=samples).to_frame().to_numpy().sum() == 65
    exp = od.read(save("protein,n,a_LFQ,b_LFQ\nQ1,7,11,19\nQ2,2,33,4\n"), samples=samples)
    assert exp.to_frame().to_dict() == LFQ


def test_an_empty_column_is_no_sample(save):
    exp = od.read(save("metabolite\tdatabase\ta\tb\nm1\t\t1\t2\nm2\t\t3\t4\n"))
    assert exp.to_frame().to_numpy().tolist() == [[1, 3], [2, 4]]
    assert "'database', as empty columns" in repr(exp)


def test_short_rows_end_in_missing_values(save):
    content = "protein\ta\tb\tc\nQ1\t1\t2\t3\nQ2\t4\t5\nQ3\t6\t7\t8\n"
    with pytest.warns(od.OrdinateWarning, match="line 3: .*missing"):
        frame = od.read(save(content)).to_frame()
    np.testing.assert_array_equal(frame.T, [[1, 2, 3], [4, 5, np.nan], [6, 7, 8]])
    with pytest.raises(ValueError, match="line 4.*cut short"):
        od.read(save(content[:-3]))


MANY_PROBLEMS = (
    "key,partners,links,Score,S1,S2,S3,S4\n"
    "k1,2;3,4,0.5,1,<LOD,3,5\nk2,1,5;6,0.7,5,6,n.d.,9\nk3,7,8,0.1,2,2,4,1\nk4,7,8,0.3,0,1,1,7\n"
    "k5,2,2,0.3,4,1,0,3\nTotal,,,,90,90,90,90\n"
)


def test_all_problems_come_together_and_the_call_reads_the_right_table(save):
    text, (exp, *_) = advice(save(MANY_PROBLEMS))
    assert "has 4 problems" in text
    expected = [[1, np.nan, 3, 5], [5, 6, np.nan, 9], [2, 2, 4, 1], [0, 1, 1, 7], [4, 1, 0, 3]]
    np.testing.assert_array_equal(exp.to_frame().T, expected)
    assert exp.samples.index.tolist() == ["S1", "S2", "S3", "S4"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("gene,s1,s2\ndiet,x,y\nstrain,p,q\ng1,1,2\ng2,3,4\n", [[1, 3], [2, 4]]),
        ("gene,s1,s2\ng1,1,2\ng1,3,4\n", [[1, 3], [2, 4]]),
        ("sample,age,links,a\ns1,30,1;2,5\ns2,40,3,6\n", [[5], [6]]),
        ("protein,a,b\nQ1,Filtered,2\nQ2,3,Filtered\nQ3,1,1\n", [[np.nan, 3, 1], [2, np.nan, 1]]),
    ],
)
def test_advice_followed_to_the_letter(save, content, expected):
    np.testing.assert_array_equal(advice(save(content))[1][0].to_frame(), expected)


def test_a_reading_that_fails_is_not_hidden_behind_the_other(save):
    text, _ = advice(save("key,age,bmi\nk1,30,21\nk2,40,25\nk3,50,22\n"))
    assert "With rows='samples', it is refused" in text


def test_no_call_is_offered_that_would_hide_a_typing_error(save):
    with pytest.raises(ValueError, match="'1o2' is not a number") as caught:
        od.read(save("gene,s1,s2\ng1,1,2\ng2,1o2,4\ng3,5,6\n"))
    assert "od.read(" not in str(caught.value)


def test_the_command_gives_its_advice_in_its_own_options(save):
    from ordinate.cli import main

    refused = CliRunner().invoke(main, ["inspect", str(save(TWO_BLOCKS)), "--rows", "features"])
    line = next(it for it in refused.output.splitlines() if "--data-columns '*_LFQ'" in it)
    assert "2 samples x 2" in CliRunner().invoke(main, ["inspect", *shlex.split(line)]).output


@pytest.mark.parametrize("index", ["sample", "row"])
def test_a_long_frame_may_have_an_index(index, tmp_path):
    frame = pd.DataFrame({"sample": ["s1", "s1", "s2"], "gene": ["x", "y", "x"], "z": [1, 2, 3]})
    frame = frame.assign(row=[4, 8, 9]) if index == "row" else frame
    frame.set_index(index).to_parquet(path := tmp_path / "long.parquet")
    assert od.read(path).to_frame().to_dict("list") == {"x": [1, 3], "y": [2, 0]}


def test_an_index_that_is_not_the_ids_is_no_data(tmp_path):
    frame = pd.DataFrame({"sample": ["s1", "s2"], "a": [1, 2]}, pd.Index([7, 3], name="k"))
    frame.to_parquet(path := tmp_path / "wide.parquet")
    exp = od.read(path, id_column="sample")
    assert (exp.features.index.tolist(), exp.samples["k"].tolist()) == (["a"], [7, 3])
