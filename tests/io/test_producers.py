"""The tables of known programs, in their versions and as published."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import real_file

import ordinate as od
from ordinate.io.formats.producers import FORMATS
from ordinate.io.input_file import open_input

FIXTURES = Path(__file__).parent / "fixtures"
OWN = {path.stem: path for path in (FIXTURES / "producers").iterdir()} | {
    "featurecounts": FIXTURES / "featurecounts.txt",
    "metaphlan": FIXTURES / "metaphlan.txt",
    "mzmine": FIXTURES / "mzmine.csv",
}
TOTALS = {
    "humann": 230,
    "picrust2": 36,
    "bracken": 150,
    "dada2": 307,
    "maxquant": 143,
    "fragpipe": 12400,
    "fragpipe_tmt": 12,
    "diann": 12,
    "xcms": 100,
    "msdial": 100,
    "geo_series": 12,
    "geo_dataset": 12,
    "gct": 12,
}


def tabs(text):
    return text.replace(",", "\t").replace(" / ", "\n") + "\n"


def claimants(path):
    with open_input(path, {}) as source:
        return [it.name for it in FORMATS if it.recognises(source)]


@pytest.mark.parametrize(("name", "total"), TOTALS.items())
def test_the_first_call_is_right_in_text_and_in_a_workbook(name, total, tmp_path):
    rows = [line.replace('"', "").split("\t") for line in OWN[name].read_text().splitlines()]
    pd.DataFrame(rows).to_excel(book := tmp_path / "book.xlsx", header=False, index=False)
    for path in (OWN[name], book):
        frame = od.read(path).to_frame()
        assert frame.index.tolist() == (["GSM1", "GSM2"] if "geo" in name else ["a", "b"])
        assert (frame.shape, frame.to_numpy().sum()) == ((2, 2), total)


@pytest.mark.parametrize("name", [it.name for it in FORMATS])
def test_no_signature_claims_another_producers_file(name):
    assert claimants(OWN[name]) == [name]


@pytest.mark.parametrize(
    "content",
    [
        "Protein,a Intensity,b Intensity / Q1,1,2",
        "function,sample,value / EC1,a,1 / EC1,b,2",
        ",AAACCTGAGAAACCATAAACCTGA,AAACCTGAGAAACCGCAAACCTGA / Actb,1,2",
        "pathway,a,b / glycolysis,1,2",
        "mz,rt,a,b / 101.1,35.2,1,2",
        "name,taxonomy_id,a,b / Aus bus,11,1,2",
        "#OTU ID,a,b / sp|Q1|A_HUMAN,1,2",
        "Protein.Group,Run,Precursor.Id,PG.MaxLFQ / Q1,a,PEPK2,1",
    ],
)
def test_no_signature_claims_a_plain_table(save, content):
    assert claimants(save(tabs(content))) == []


@pytest.mark.parametrize(
    ("name", "title", "shape", "total", "n_missing"),
    [
        ("humann_output.tsv", "HUMAnN", (3, 4), 1535, 0),
        ("pred_metagenome_strat.tsv.gz", "PICRUSt2", (3, 3), 889, 0),
        ("proteinGroups.txt", "MaxQuant", (10, 870), 2.51036621e12, 0),
        ("combined_proteins.tsv", "FragPipe", (20, 10), 73156243.07, 0),
        ("report_final.pg_matrix.tsv", "DIA-NN", (20, 10), 179271158.7, 145),
        ("camera_iin_quant_table_sub.txt", "XCMS", (22, 402), 410922289.6, 3542),
        ("GnpsTable_1_20198191357_PASEF.txt", "MS-DIAL", (29, 842), 41812108.09, 0),
        ("mini_gctoo_for_testing.gct", "GCT", (6, 6), 78.99308, 0),
        ("merged_abundance_table.txt", "MetaPhlAn", (6, 16), 600.00001, 0),
    ],
)
def test_published_files(name, title, shape, total, n_missing):
    path = real_file("ORDINATE_FORMATS", name)
    with warnings.catch_warnings(record=True, action="always") as caught:
        exp = od.read(path)
    assert any("taken as missing" in str(it.message) for it in caught) == (title == "DIA-NN")
    values = exp.to_frame().to_numpy(float)
    assert (exp.history[0].details["format"], exp.shape) == (title, shape)
    assert (np.nansum(values), np.isnan(values).sum()) == (pytest.approx(total, 2e-8), n_missing)
    assert len(claimants(path)) == 1


@pytest.mark.parametrize(
    ("content", "features", "assays"),
    [
        (  # HUMAnN 3
            "# Gene Family,a_Abundance-RPKs,b_Abundance-RPKs / U1,1,2 / U1|unclassified,1,2",
            ["U1"],
            ["X"],
        ),
        ("# Gene Family,a,b / U1|g__Aus.s__Aus_bus,1,2", ["U1|g__Aus.s__Aus_bus"], ["X"]),
        ("function,description,a,b / EC:1.1.1.1,Alcohol dehydrogenase,1,2", ["EC:1.1.1.1"], ["X"]),
        ("function.,sequence,a,b / EC:1.1.1.1,77,1,2", ["EC:1.1.1.1"], ["X"]),  # as R renames them
        ("X..Gene.Family,a_Abundance.RPKs,b_Abundance.RPKs / U1,1,2", ["U1"], ["X"]),
        ("pathway,a,b / PWY-101,1,2", ["PWY-101"], ["X"]),
        (f",a,b / {'ACGT' * 30},1,2", ["ACGT" * 30], ["counts"]),
        (
            "#mpa_v4 / #clade_name,clade_taxid,a,b,estimated_number_of_bases_from_the_clade"
            " / k__B,2,1,2,900 / k__B|p__F,2|1239,1,2,900",
            ["k__B|p__F"],
            ["X"],
        ),
        (  # MaxQuant, by way of R
            "Protein.IDs,Peptides.a,Intensity,iBAQ.peptides,Intensity.a,Intensity.b,iBAQ.a,iBAQ.b"
            " / Q1,4,3,9,1,2,0.1,0.2",
            ["Q1"],
            ["intensity", "ibaq"],
        ),
        (  # SILAC
            "Protein IDs,Ratio H/L,Intensity L,Intensity a,Intensity L a,Intensity b,Intensity L b"
            " / Q1,1.5,9,1,7,2,7",
            ["Q1"],
            ["intensity"],
        ),
        (
            "Sequence,Leading razor protein,Intensity a,Intensity b,id / PEPK,Q1,1,2,0",
            ["PEPK"],
            ["intensity"],
        ),
        (
            "Protein,Protein Probability,Combined Spectral Count,Combined Total Spectral Count,"
            "a Spectral Count,b Spectral Count,a Unique Spectral Count,b Unique Spectral Count,"
            "a Intensity,b Intensity,a MaxLFQ Intensity,b MaxLFQ Intensity,a MaxLFQ Total Intensity"
            " / Q1,1,9,9,4,5,3,3,70,80,1,2,6",
            ["Q1"],
            ["lfq", "intensity", "spectral_count"],
        ),
        (  # FragPipe without quantification
            "Protein,Protein Probability,a Spectral Count,b Spectral Count,a Intensity,b Intensity"
            " / Q1,1,1,2,0,0",
            ["Q1"],
            ["spectral_count"],
        ),
        (
            "Peptide Sequence,Modified Sequence,Charge,Protein,a Intensity,b Intensity"
            " / PEPK,PEPK,2,Q1,1,2",
            ["PEPK/2"],
            ["intensity"],
        ),
        (
            "Protein.Group,Protein.Ids,Proteotypic,Precursor.Charge,Precursor.Id,a,b"
            " / Q1,Q1,1,2,PEPK2,1,2",
            ["PEPK2"],
            ["X"],
        ),
        (  # xcms's diffreport, as write.table leaves it
            "name,fold,tstat,pvalue,mzmed,rtmed,npeaks,KO,WT,a,b,isotopes,adduct,pcgroup"
            " / 1,M1T2,2.5,3.5,0.01,101.1,35.2,1,1,0,1.5,2,,,4",
            ["M1T2"],
            ["X"],
        ),
        (  # DIA-NN 2, with R's row names
            ",Protein.Group,Protein.Names,Genes,N.Sequences,a,b / 1,Q1,A_HUMAN,A,3,1,2",
            ["Q1"],
            ["X"],
        ),
        ("rn,mzmed,rtmed,npeaks,KO,a,b / FT1,50.1,308.9,1,1,1.5,2", ["FT1"], ["X"]),
        ("#1.2 / 1,2 / Name,Description,a,b / g1,na,1,2", ["g1"], ["X"]),
    ],
)
def test_other_versions_and_tables(save, content, features, assays):
    exp = od.read(save(tabs(content)))
    assert exp.samples.index.tolist() == ["a", "b"]
    assert (exp.features.index.tolist(), list(exp.assays)) == (features, assays)
    assert exp.to_frame().astype(int).to_numpy().tolist() == [[1], [2]]


def test_a_lone_sample_is_named_after_its_file(save):
    header = "name,taxonomy_id,taxonomy_lvl,kraken_assigned_reads,added_reads,new_est_reads"
    exp = od.read(save(tabs(f"{header},fraction_total_reads / Aus bus,11,S,5,2,7,1"), "s1.bracken"))
    assert exp.to_frame().to_dict() == {"Aus bus": {"s1": 7}}


@pytest.mark.parametrize(("name", "n_strata"), [("humann", 3), ("picrust2", 4)])
def test_strata_on_request(name, n_strata):
    frame = od.read(OWN[name], strata=True).to_frame()
    assert (frame.columns.str.contains("|", regex=False).sum(), frame.shape[1]) == (n_strata,) * 2
    assert frame.to_numpy().sum() == TOTALS[name]


def test_maxquant_flags_contaminants_and_says_what_it_left_out():
    exp = od.read(OWN["maxquant"])
    assert exp.features["contaminant"].tolist() == [False, True]
    assert exp.to_frame("intensity").to_numpy().sum() == 140
    assert "1 row of decoys" in repr(exp)
    assert list(od.read(OWN["maxquant"], columns="Intensity *").assays) == ["intensity"]


def test_metadata_may_name_the_columns_in_full():
    samples = pd.DataFrame({"g": ["x", "y"]}, ["b_Abundance", "a_Abundance"])
    assert od.read(OWN["humann"], samples=samples).samples["g"].tolist() == ["y", "x"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("geo_series", {"title": ["one", "two"], "tissue": ["liver", "lung"], "age": [5, 7]}),
        ("geo_dataset", {"agent": ["control", "drug"]}),
        ("gct", {"dose": [10, 20]}),
        ("msdial", {"Class": ["wt", "ko"], "Batch ID": [1, 2]}),
    ],
)
def test_the_samples_metadata(name, expected):
    assert od.read(OWN[name]).samples.to_dict("list") == expected


def test_repeated_ids_can_give_way_to_numbers(save):
    path = save(tabs("#1.2 / 2,1 / Name,Description,a / g1,x,1 / g1,y,2"))
    with pytest.raises(ValueError, match=r"(?s)line 5.*repeats.*od.read\(.*id_column=False"):
        od.read(path)
    assert od.read(path, id_column=False).features["Name"].to_dict() == {"1": "g1", "2": "g1"}


def test_annotations_add_to_what_is_known():
    exp = od.read(OWN["xcms"], annotations="b")
    assert exp.samples.index.tolist() == ["a"]
    assert {"mzmed", "partners", "b"} <= set(exp.features)


@pytest.mark.parametrize("name", ["dada2", "bracken", "featurecounts", "humann", "maxquant"])
def test_counts_of_reads_are_declared(name):
    kind = od.read(OWN[name]).assays.describe()["kind"].iloc[0]
    assert (kind == "reads") == (name in ("dada2", "bracken", "featurecounts"))


@pytest.mark.parametrize("name", ["gct", "geo_series", "geo_dataset"])
def test_a_lost_row_is_noticed_where_the_format_allows(save, name):
    with pytest.raises(ValueError, match="cut short"):
        od.read(save("".join(OWN[name].read_text().splitlines(keepends=True)[:-1])))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("MTD,mzTab-version,1.0 / PRH,accession,a,b,c / PRT,Q1,1,2,3", "mzTab, which is not"),
        (
            "!Series_title,x / !series_matrix_table_begin / ID_REF,GSM1 / !series_matrix_table_end",
            "supplementary files",
        ),
        ("name,mz,rt,npeaks,KO,WT,pcgroup / M1T2,200.1,47.9,3,1,2,131", "as features="),
        (
            "Protein IDs,Number of proteins,Score,Reverse,Potential contaminant / Q1,1,18.7,,+",
            "without intensities",
        ),
    ],
)
def test_a_whole_file_is_not_called_damaged(save, content, message):
    with pytest.raises(ValueError, match=message) as caught:
        od.read(save(tabs(content)))
    assert not any(word in str(caught.value) for word in ("cut short", "is damaged"))


@pytest.mark.parametrize("saved", ["as read", "indexed", "filtered"])
@pytest.mark.parametrize(
    "name", ["humann", "picrust2", "bracken", "dada2", "maxquant", "fragpipe", "diann", "xcms"]
)
def test_a_table_reads_alike_from_text_and_from_parquet(name, saved, tmp_path):
    frame = pd.read_table(OWN[name], index_col=0 if saved == "indexed" or name == "dada2" else None)
    if saved == "filtered" and name != "dada2":
        frame.index = frame.index.to_numpy() * 2
    frame.rename_axis(None if name == "dada2" else frame.index.name).to_parquet(
        path := tmp_path / "table.parquet"
    )
    exp, expected = od.read(path), od.read(OWN[name])
    pd.testing.assert_frame_equal(exp.assays.describe(), expected.assays.describe())
    for assay in expected.assays:
        pd.testing.assert_frame_equal(exp.to_frame(assay), expected.to_frame(assay))
    assert list(exp.features) == list(expected.features)


def test_a_producers_frame_is_known_in_r_too():
    exp = od.read(FIXTURES / "maxquant.rds")
    assert list(exp.assays) == ["lfq", "intensity"]
    assert exp.to_frame().to_dict("index") == {"a": {"Q1": 1, "Q3": 3}, "b": {"Q1": 4, "Q3": 6}}


def test_dada2s_sequence_table_from_r_is_reads():
    exp = od.read(FIXTURES / "seqtab.rds")
    assert exp.assays.describe()["kind"].to_dict() == {"counts": "reads"}
    assert list(exp.samples.index) == ["1", "2"]
    assert exp.to_frame().to_dict("list") == {"ACGT" * 10: [1, 300], "GGTA" * 10: [2, 4]}
    assert list(od.read(FIXTURES / "seqtab.rds", format="r").assays) == ["X"]


def test_stacked_ranks_in_an_r_matrix_are_counted_once():
    assert od.read(FIXTURES / "clades.rds").to_frame().to_numpy().tolist() == [[40, 60], [75, 25]]


def test_a_frame_is_plain_if_its_format_is_named(tmp_path):
    pd.read_table(OWN["humann"]).to_parquet(path := tmp_path / "table.parquet")
    exp = od.read(path, format="parquet", rows="features")
    pd.testing.assert_frame_equal(
        exp.to_frame(), od.read(OWN["humann"], format="table", rows="features").to_frame()
    )


def test_a_frames_repeated_ids_can_give_way_to_numbers(tmp_path):
    frame = pd.DataFrame({"Protein": "Q1", "Protein Probability": 1.0, "a Intensity": [1, 2]})
    frame.to_parquet(path := tmp_path / "table.parquet")
    with pytest.raises(ValueError, match=r"(?s)'Q1' repeat.*od.read\(.*id_column=False"):
        od.read(path)
    assert od.read(path, id_column=False).to_frame().loc["a"].to_dict() == {"1": 1, "2": 2}


def test_the_report_of_dia_nn_is_named_in_parquet_too(tmp_path):
    report = {"Run.Index": [0, 1], "Run": ["a", "b"], "Precursor.Id": "PEPK2", "RT": 30.5}
    report["Precursor.Normalised"] = [1.5, 2.5]
    pd.DataFrame(report).to_parquet(path := tmp_path / "report.parquet")
    with pytest.raises(ValueError, match="DIA-NN's report"):
        od.read(path)
    exp = od.read(path, long=("Run", "Precursor.Id", "Precursor.Normalised"))
    assert exp.to_frame().to_dict() == {"PEPK2": {"a": 1.5, "b": 2.5}}


def test_geo_always_writes_decimal_points(save):
    table = "!series_matrix_table_begin / ID_REF,GSM1,GSM2 / p1,5.125,12 / !series_matrix_table_end"
    frame = od.read(save(tabs(f"!Series_title,x / {table}"))).to_frame()
    assert frame["p1"].tolist() == [5.125, 12]


def test_the_first_version_of_bracken(save):
    header = "name,taxonomy_id,taxonomy_lvl,kraken_assigned_seqs,bracken_assigned_seqs,total_seqs"
    exp = od.read(save(tabs(f"{header} / Aus bus,11,S,5,2,7"), "s1.bracken"))
    assert exp.to_frame().to_dict() == {"Aus bus": {"s1": 7}}
