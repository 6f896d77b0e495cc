"""Delimited text and workbooks, as people save them."""

import bz2
import gzip
import hashlib
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest

import ordinate as od
from ordinate.io.inspect import inspect
from ordinate.io.tabular import text

CLEAN = "sample,a,b\ns1,1.5,2\ns2,3,4000\ns3,0,-6\n"
EXPECTED = [[1.5, 2], [3, 4000], [0, -6]]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.encode("utf-8-sig"),
        gzip.compress(CLEAN.encode(), mtime=0),
        bz2.compress(CLEAN.encode()),
        lzma.compress(CLEAN.encode()),
        CLEAN.replace(",", ";"),
        "sep=;\nsample;a;b\ns1;1,5;2\ns2;3;4.000\ns3;0;−6\n",
        'sample,a,b\ns1,"1,5",2\ns2,3,"4 000"\ns3,0,-6\n',
        'sample,a,b\ns1,1.5,2\ns2,3,"4,000"\ns3,0,-6\n',
        "sample    a     b\ns1      1.5     2\ns2        3  4000\ns3        0    -6\n",
        'sample, a, b\n "s1", 1.5 , 2\ns2 ,3,4e3\ns3,+0,-6\n',
        f"# a comment, with, commas\nSurvey of 2024\n\n{CLEAN}# done\n\nSource: us\n",
        "Survey,,,,\n,,,,\n,sample,a,,b\n,s1,1.5,,2\n,,,,\n,s2,3,,4000\n,s3,0,,-6\n",
        "sample,a,b\ns1,1.5,2,\ns2,3,4000,\ns3,0,-6,\n",
        '"","sample","a","b"\n"1","s1",1.5,2\n"2","s2",3,4000\n"3","s3",0,-6\n',
        '"sample" "a" "b"\n"1" "s1" 1.5 2\n"2" "s2" 3 4000\n"3" "s3" 0 -6\n',
        "a,b,sample\n1.5,2,s1\n3,4000,s2\n0,-6,s3\n",
        "gene,s1,s2,s3\na,1.5,3,0\nb,2,4000,-6\n",
        "gene,Length,s1,s2,s3\na,900,1.5,3,0\nb,450,2,4000,-6\n__no_feature,0,7,7,7\n",
        "sample,a,b\n,mg/L,%\ns1,1.5,2\ns2,3,4000\ns3,0,-6\n",
        "sample,batch,a,b\ns1,1,1.5,2\ns2,1,3,4000\ns3,2,0,-6\n",
        "sample,a,b,Total\ns1,1.5,2,3.5\ns2,3,4000,4003\ns3,0,-6,-6\nSumme,4.5,3996,4000.5\n",
        f"Title,with,commas\n{CLEAN}",
        f"Project:,X12\nDate:,2024\n{CLEAN}",
        "sample,a,b,Notes\ns1,1.5,2,\ns2,3,4000,\ns3,0,-6,\n",
        "OTU,s1,s2,s3,Kingdom,Phylum,Class\na,1.5,3,0,Bacteria,X,NA\nb,2,4000,-6,Bacteria,,\n",
        f"{CLEAN},4.5,3996\n",
        f"```\n{CLEAN}```\n",
        f"{CLEAN}Mean,1.5,1332\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(save, content):
    frame = od.read(save(content, "table.xls")).to_frame()
    assert (frame.index.tolist(), frame.columns.tolist()) == (["s1", "s2", "s3"], ["a", "b"])
    np.testing.assert_array_equal(frame, EXPECTED)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("sample,a,b\n", "no rows"),
        (
            "sample,a,b\ns1,1,2\ns2,3,4\ns1,5,6\n",
            "line 4, column 1: The id 's1' repeats that in line 2",
        ),
        ("sample,a,a\ns1,1,2\n", "line 1, column 3: The name 'a' repeats"),
        ("sample,,b\ns1,1,2\ns2,7,3\n", "line 1, column 2: .* no name"),
        ("sample,a,b\ns1,1,2\n,3,4\ns3,1,1\n", "line 3, column 1: This row has no id"),
        ("sample a b\ns1 1 2\ns2 3\ns3 5 6\n", "line 3, column 3: This row has 2 cells"),
        ("sample,a,b\ns1,1,2\ns2,3,4,5\ns3,5,6\n", "line 3, column 4: This row has 4 cells"),
        ("sample,a,b\ns1,1,2\ns2,3,4\ns", "line 4, .*cut short"),
        ('sample,a,b\ns1,1,2\n"s2,3,4\ns3,5,6\n', "line 3, column 1: A quote opens"),
        ('sample,a,b\n"s1,1,2\ns2,3,4\ns3",5,6\ns4,1,1\n', "line 2, column 1: A quote opens"),
        (
            'sample,a,note\ns1,1,"x\ny"\ns2,<LOD,z\ns3,2,z\n',
            "line 4, column 2: '<LOD' .*missing_values=",
        ),
        ("sample,a,b\ns1,1,<LOD\ns2,3,<LOD\n", "line 2, column 3: '<LOD'"),
        ("sample,a,b\ns1,1,12%\ns2,3,40%\n", "line 2, column 3: '12%'"),
        ("sample;a;b\ns1;1.234;12\ns2;345;7\n", "line 2, column 2: '1.234' .*decimal="),
        ("sample\ta\tb\ns1\t12\t1,234\ns2\t345\t7\n", "line 2, column 3: '1,234' .*decimal="),
        ("sample;a;b\ns1;1,5;2,25\ns2;3.5;7\n", "line 3, column 2: '3.5'"),
        ("sample,a,b\ns1,1,5,2\ns2,3,5,4\n", "one cell shorter"),
        ("a\n1,5\n2,25\n3,75\n", "decimal commas"),
        ("Pot,a\n" + "".join(f"{at * 7 % 11},{at % 2}\n" for at in range(9)), "id_column='Pot'"),
        ("name,s1,s2\ndiet,x,y\ng1,1,2\ng2,3,4\n", "annotations='diet' if this row"),
        ("s1,1,2\ns2,3,4\ns3,5,7\n", "header=1 .*header=False"),
        ("Quadrant,a,b\n1,5,2\n2,3,4\n3,5,7\n", "id_column='Quadrant'"),
        (f"{CLEAN}Total,1,1\n", "named as a total.*totals=False"),
        ("site,a,b,c,d\nx,1,2,3,4\ny,2,2,5,1\nz,1,0,0,2\nKokku,4,4,8,7\n", "totals='Kokku'"),
        ("gene,RT,cold\ng1,1,2\ng2,3,4\n", "annotations=False"),
        ("sample,x,y\nOTU_1,1,2\nOTU_2,3,4\n", "but one is 'OTU_2'"),
        ("where,what,n\nx,a,1\nx,b,2\ny,a,3\n", r"long=\('where', 'what', 'n'\)"),
        (",a,b,c\na,0,1,2\nb,1,0,3\nc,2,3,0\n", "read_distances"),
        ("sample,a,b\ns1,1,2\n" + "\0" * 40, "none of the formats"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cut short"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named_with_its_place(save, content, message):
    with pytest.raises(ValueError, match=f"(?s)table.csv.*{message}"):
        od.read(save(content))


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("sample,a,b\ns1,<LOD,-999\n", {"missing_values": ["<LOD", -999]}, [[np.nan, np.nan]]),
        ("sample,a,b,c\ns1,,NA,#N/A\ns2,1,2,3\n", {}, [[np.nan] * 3, [1, 2, 3]]),
        ("sample;a;b\ns1;1.234;12\n", {"decimal": ","}, [[1234, 12]]),
        ("sample;a;b\ns1;1.234;12\n", {"decimal": "."}, [[1.234, 12]]),
        ("sample;a;b\ns1;1,234;5,678\n", {}, [[1.234, 5.678]]),
        ("sample,a,b\ns1,TRUE,FALSE\n", {}, [[1, 0]]),
        ("sample,a,b\ns1,1,2\n\nbare,,\n", {}, [[1, 2], [np.nan, np.nan]]),
        ("index,k__A;p__B,k__A;p__C,days\ns1,1,2,7\n", {}, [[1, 2]]),
        ("sample,species,mass\np1,a,3\np2,a,4\n", {}, [[3], [4]]),
        ("sample:a:b\ns1:1:2\n", {"sep": ":"}, [[1, 2]]),
        ("s1,1,2\ns2,3,4\n", {"header": False, "rows": "samples"}, [[1, 2], [3, 4]]),
        ("x,A,B\nsample,a,b\ns1,1,2\n", {"header": 2}, [[1, 2]]),
        ("q,a\n1,5\n2,3\n3,5\n", {"id_column": "q", "rows": "features"}, [[5, 3, 5]]),
        ("q,a\n1,5\n2,3\n3,5\n", {"id_column": False, "rows": "features"}, [[1, 2, 3], [5, 3, 5]]),
        ("sample,age,a\ns1,30,2\n", {"annotations": "age"}, [[2]]),
        ("gene,RT,cold\ng1,1,2\n", {"annotations": False}, [[1], [2]]),
        ("sample,a,Total\ns1,1,7\n", {"totals": False}, [[1, 7]]),
        ("sample,a,Total\ns1,1,7\n", {"totals": "Total"}, [[1]]),
        ("protein,fat\n12.5,3\n9,4\n", {"rows": "samples"}, [[12.5, 3], [9, 4]]),
        ('"a" "b"\n"s1" 1 NA\n', {"rows": "samples"}, [[1, np.nan]]),
        ('"a"\t"b"\n"s1"\t1\t2\n"s2"\t3\t4\n', {"rows": "samples"}, [[1, 2], [3, 4]]),
        ('"";"a";"b"\n"1";1,5;2\n"2";3;4,25\n', {"rows": "samples"}, [[1.5, 2], [3, 4.25]]),
        (",a\ns1,1\ns2,2\n", {"rows": "samples"}, [[1], [2]]),
    ],
)
def test_each_guess_has_an_override(save, content, options, expected):
    np.testing.assert_array_equal(od.read(save(content), **options).to_frame(), expected)


def test_an_option_without_effect_is_refused(save):
    with pytest.raises(ValueError, match="no option 'sheet'"):
        od.read(save(CLEAN), sheet="counts")


def test_ids_stay_as_typed(save):
    ids = ["001", "01", "1E5", "1.10", "1.1", "NA"]
    rows = "".join(f"{name},{at},2,3,4,5,9\n" for at, name in enumerate(ids))
    table = save(f"sample,{','.join(ids)}\n{rows}")
    metadata = save("id,x\n" + "".join(f"{name},x{name}\n" for name in ids[::-1]), "samples.csv")
    exp = od.read(table, samples=metadata, rows="samples")
    assert exp.samples.index.tolist() == exp.features.index.tolist() == ids
    assert exp.samples["x"].tolist() == [f"x{name}" for name in ids]


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", ["Forêt", "µg/L"]),
        ("cp1252", ["café", "Zürich"]),
        ("utf-16-le", ["Forêt", "東京"]),
    ],
)
def test_legacy_encodings(save, encoding, names):
    path = save(f"sample,{','.join(names)}\ns1,1,2\n".encode(encoding))
    assert od.read(path).features.index.tolist() == names


@pytest.mark.parametrize("separator", ",\t")
def test_sequences_as_ids(save, separator):
    frame = pd.DataFrame([[1, 2], [3, 5]], ["ACGT" * 110, "TGCA" * 110], ["s1", "s2"])
    for table, rows in ((frame, "features"), (frame.T, "samples")):
        exp = od.read(save(table.to_csv(sep=separator)), rows=rows)
        pd.testing.assert_frame_equal(exp.to_frame(), frame.T)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1250", ["Łódź"]),
        ("cp1251", ["Москва", "Казань"]),
        ("cp932", ["東京", "サンプル"]),
        ("gb18030", ["北京", "样品"]),
        ("cp949", ["서울", "소나무"]),
    ],
)
def test_other_code_pages_can_be_named(save, caplog, encoding, names):
    path = save(f"sample,{','.join(names)}\ns1{',1' * len(names)}\n".encode(encoding))
    assert od.read(path, encoding=encoding).features.index.tolist() == names
    try:
        od.read(path)
        said = caplog.text
    except ValueError as error:
        said = str(error)
    assert "encoding=" in said


def test_western_names_among_many_numbers(save):
    rows = "".join(f"s{at},{at * 37 % 1000},{at * 91 % 1000}\n" for at in range(300))
    path = save(f"sample,Forêt,Müller\n{rows}".encode("cp1252"))
    assert od.read(path).features.index.tolist() == ["Forêt", "Müller"]


def test_a_first_accent_far_down(save):
    content = "sample,a\n" + "".join(f"s{at},1\n" for at in range(30_000)) + "Forêt,2\n"
    assert od.read(save(content)).samples.index[-1] == "Forêt"
    assert od.read(save(content.encode("cp1252"))).samples.index[-1] == "Forêt"


def test_long_lists_in_cells_do_not_pass_for_columns(save):
    lines = ["Geneid\tChr\tStart\tEnd\tStrand\tLength\ta.bam\tb.bam"]
    for gene in range(200):
        lists = [";".join([it] * (40 + gene * 7 % 60)) for it in ("chr1", "11869", "12227", "+")]
        lines.append("\t".join([f"g{gene}", *lists, "900", str(gene), "3"]))
    frame = od.read(save("\n".join(lines))).to_frame()
    np.testing.assert_array_equal(frame, [range(200), [3] * 200])


def test_a_long_taxonomy_is_not_split_at_its_semicolons(save):
    rows = "".join(f"f{at}\tk__Bacteria; p__Firmicutes; g__G{at}\n" for at in range(3000))
    assert od.read_metadata(save(f"Feature ID\tTaxon\n{rows}")).loc["f7", "genus"] == "G7"


def test_what_only_late_rows_reveal(save, monkeypatch):
    monkeypatch.setattr(text, "_PIECE", 64)
    rows = "".join(f"s{number};{number};;7\n" for number in range(200))
    exp = od.read(save(f'sample;a;note;b\n{rows}Forêt;1,5;"wet;\nfen";2\n'.encode("cp1252")))
    assert exp.to_frame().loc["Forêt"].tolist() == [1.5, 2]
    assert exp.samples["note"].dropna().tolist() == ["wet;\nfen"]
    with pytest.raises(ValueError, match="line 202, column 4: 'n.d.'"):
        od.read(save(f"sample;a;note;b\n{rows}last;1;;n.d.\n"))


def test_the_shape_never_decides(save, table, metadata):
    path = save(table.T.to_csv())
    with pytest.raises(ValueError, match=r"(?s)'samples':  4 samples.*'features': 6 samples"):
        od.read(path)
    exp = od.read(path, samples=save(metadata.iloc[[0, 3, 1, 4, 2, 5]].to_csv(), "samples.csv"))
    pd.testing.assert_frame_equal(exp.to_frame(), table)
    pd.testing.assert_frame_equal(exp.samples, metadata)
    assert od.pca(exp).eigenvalues.iloc[0] == pytest.approx(30.002073)


def test_metadata_must_cover_the_samples(save, table, metadata):
    path, samples = save(table.to_csv()), save(metadata.to_csv().replace("s6", "S6"), "samples.csv")
    with pytest.raises(ValueError, match="'s6'.*'S6'"):
        od.read(path, samples=samples)
    assert od.read(path, samples=samples, join="inner").shape == (5, 4)


def test_a_table_without_ids_is_not_matched_by_position(save, table, metadata):
    with pytest.raises(ValueError, match="no ids"):
        od.read(save(table.to_csv(index=False)), samples=metadata, rows="samples")


def test_metadata_is_indexed_by_the_column_that_matches(save):
    samples = save("tube,label,ph\nt1,s3,5\nt2,s1,6\nt3,s2,7\n", "samples.csv")
    assert od.read(save(CLEAN), samples=samples).samples["tube"].tolist() == ["t2", "t3", "t1"]


def test_metadata_types(save):
    path = save("id;ph;cage;fed;note\n;pH;;;\ns1;6,5;01;TRUE;None\ns2;NA;02;FALSE;NA\n")
    frame = od.read_metadata(path)
    assert frame.loc["s1"].tolist() == [6.5, "01", True, "None"]
    assert frame.loc["s2"].isna().tolist() == [True, False, False, True]


def test_stray_text_in_metadata_is_pointed_out(save):
    path = save("id,age\ns1,30\ns2,unknown\ns3,41\n")
    with pytest.warns(od.OrdinateWarning, match="line 3, column 2: 'age'"):
        od.read_metadata(path)
    assert od.read_metadata(path, missing_values="unknown")["age"].sum() == 71


def test_a_zip_of_one_file_is_read_without_using_its_path(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "table.zip", "w") as archive:
        archive.writestr("../escaped.csv", CLEAN)
    np.testing.assert_array_equal(od.read(path).to_frame(), EXPECTED)
    assert not (tmp_path.parent / "escaped.csv").exists()


def test_a_workbook_with_several_sheets(tmp_path, table, metadata):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as writer:
        (table / 7).to_excel(writer, sheet_name="counts")
        metadata.to_excel(writer, sheet_name="sites")
    with pytest.raises(ValueError, match="'counts', 'sites'.*sheet="):
        od.read(path)
    with pytest.raises(KeyError, match="Did you mean 'counts'"):
        od.read(path, sheet="count")
    exp = od.read(path, sheet="counts", samples=od.read_metadata(path, sheet="sites"))
    pd.testing.assert_frame_equal(exp.to_frame(), table / 7)
    pd.testing.assert_frame_equal(exp.samples, metadata)


def test_a_read_is_recorded_and_can_be_repeated(save):
    path = save("sample,a\ns1,x\ns2,2\n")
    (step,) = od.read(path, missing_values="x").history
    assert (step.call, step.arguments) == ("read", {"path": str(path), "missing_values": "x"})
    assert step.details == {
        "format": "plain table",
        "orientation": "samples in rows",
        "sha256": {str(path): hashlib.sha256(path.read_bytes()).hexdigest()},
    }
    assert od.read(**step.arguments).shape == (2, 1)


def test_inspection_says_how_a_file_was_read(save):
    facts = inspect(save("Title\ngene;Length;s1;s2\ng1;90;0;1,5\ng2;70;;2\n")).facts
    assert facts["shape"] == "2 samples x 2 features"
    assert facts["orientation"] == "features in rows, because the ids are headed 'gene'"
    assert facts["feature columns"] == "Length: numbers from 70 to 90"
    assert facts["zeros"] == facts["missing values"] == "1 (25.0%)"
    assert facts["sample totals"] == "from 0 to 3.5, median 1.75"
    assert "sep=';'" in facts["dialect"]
    assert facts["set aside"] == "1 line above the header\n'Length', as feature metadata"


def test_inspection_shows_both_readings(save, table):
    assert "rows='features': 4 samples" in str(inspect(save(table.to_csv())))
