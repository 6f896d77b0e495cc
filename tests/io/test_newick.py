"""Newick as programs and people write it."""

import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ordinate as od

PLAIN = "((a:1.0,b:0.002):0.0,c:300.0,d:-0.5);"


@pytest.mark.parametrize(
    "text",
    [
        "((a:1,b:2e-3):0,c:3E+2,d:-.5)",
        "[&R] ((a[one]:1,b:[x=(1,2);]0.002):0[95],c:300[&&NHX:S=it's],d:-0.5[a [b]]); [end]\n",
        "(\r\n(\r\n\ta\r\n:1 ,\r\n b : 0.002 )\r\n:0,\r\nc:30\r\n0,d:-0.5)\r\n;\r\n\r\n",
        "(('a':1,\"b\":0.002):0, 'c' :300,d:-0.5):NaN;",
    ],
)
def test_spellings_of_one_tree(text):
    assert od.Tree.read(text).to_newick() == PLAIN


def test_labels_support_values_and_missing_lengths():
    tree = od.Tree.read("(('it''s (a), b:[c];':1,Homo sapiens,5'UTR:)95/0.9:2,007,x_y:NA)root;")
    assert list(tree.names) == [
        *["it's (a), b:[c];", "Homo sapiens", "5'UTR", "95/0.9", "007", "x_y", "root"]
    ]
    np.testing.assert_array_equal(tree.lengths, [1, np.nan, np.nan, 2, np.nan, np.nan, np.nan])
    assert tree.parents.tolist() == [3, 3, 3, 6, 6, 6, -1]
    assert repr(tree) == "Tree: 5 tips, a root with 3 children, 4 branch lengths missing"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("((a:1,b:2):1,\nc:3", r"line 2, column 4: .*1 '\(' still open.*cut short"),
        ("((a,b),c;", r"line 1, column 9: .*still open"),
        ("(a,b),c);", r"column 6: This ',' is outside"),
        ("(a,b));", r"column 6: This '\)' is outside"),
        ("(a:1 b:2);", r"column 7: ':' cannot stand here"),
        ("((a,b)(c,d));", r"column 7: '\(' cannot stand here"),
        ("(a(b,c));", r"column 3: '\(' cannot stand here"),
        ("('a'b,c);", r"column 5: 'b' cannot stand here"),
        ("(a,\n 'b,c);", "line 2, column 2: This quote is never closed"),
        ("(a[note,b);", "column 3: This comment is never closed"),
        ("(a:1,b:two);", "column 8: 'two' is not a branch length"),
        ("(a:1e999,b:1);", "column 4: '1e999' is not a branch length"),
        ("(a:1_0,b:1);", "'1_0' is not a branch length"),
        ("(a:0,5,b:1,25);", "column 3: .*decimal commas"),
        ("(a:1,b:1,25);", "column 7: .*decimal commas"),
        ("(a,b);\n(b,a);", "line 1, column 7: .*one tree alone"),
        ("[nothing]", "no tree"),
    ],
)
def test_damage_is_refused_with_its_place(text, message, tmp_path):
    with pytest.raises(ValueError, match=f"Newick text.*{message}"):
        od.Tree.read(text)
    (path := tmp_path / "bad.nwk").write_bytes(text.encode())
    with pytest.raises(ValueError, match=f"bad.nwk.*{message}"):
        od.Tree.read(path)


def artifact(content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("uuid/metadata.yaml", "type: Phylogeny[Rooted]\n")
        archive.writestr("uuid/data/tree.nwk", content)
    return packed.getvalue()


def windows(encoding):
    return lambda content: content.decode().encode(encoding)


@pytest.mark.parametrize(
    "pack",
    [
        bytes,
        gzip.compress,
        bz2.compress,
        lzma.compress,
        artifact,
        *map(windows, ["utf-8-sig", "utf-16"]),
    ],
)
def test_files_are_told_by_their_content(pack, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "(1) tree").write_bytes(pack(PLAIN.replace("a", "é").encode()))
    assert od.Tree.read("(1) tree").to_newick() == PLAIN.replace("a", "é")


@pytest.mark.parametrize("pack", [bytes, artifact])
def test_a_tree_is_not_taken_for_a_table(pack, tmp_path):
    (path := tmp_path / "tree").write_bytes(pack(b"(a:1,\nb:2,\nc:3);\n"))
    with pytest.raises(ValueError, match="as tree="):
        od.read(path)


def test_what_is_no_tree(tmp_path):
    (path := tmp_path / "tree.nex").write_text("#NEXUS\nbegin trees;\ntree one = (1,2);\nend;\n")
    with pytest.raises(ValueError, match="NEXUS.*Newick"):
        od.Tree.read(path)
    with pytest.raises(FileNotFoundError, match="absent.nwk"):
        od.Tree.read("absent.nwk")
    with pytest.raises(ValueError, match="not a list"):
        od.Tree.read(["a", "b"])


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.text("ab_ 1'\"()[]:;,\né", min_size=1), st.floats(allow_infinity=False, allow_nan=False))
def test_any_label_and_length_is_written_so_that_it_reads_back(label, length):
    tree = od.Tree([2, 2, -1], [length, np.nan, length], [label, "other", label])
    back = od.Tree.read(tree.to_newick())
    assert list(back.names) == list(tree.names)
    np.testing.assert_array_equal(back.lengths, tree.lengths)


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.text("a1.()[]:;,' ", max_size=12))
def test_any_text_is_a_tree_or_is_refused_with_a_place(text):
    try:
        written = od.Tree.read(f"({text}").to_newick()
    except ValueError as error:
        written = None
        refusal = str(error)
    assert od.Tree.read(written).to_newick() == written if written else "column" in refusal
