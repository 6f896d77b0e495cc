"""Whole files that other programs write in a way of their own."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from support import real_file

import ordinate as od

FIXTURES = Path(__file__).parent / "fixtures"


def test_10x_without_gene_ids_or_a_final_newline(save, tmp_path):
    matrix = "%%MatrixMarket matrix coordinate integer general\n3 2 2\n1 1 4\n3 2 17"
    save(matrix, "matrix.mtx")
    save("none\tActb\nnone\tTp53\nnone\tActb\n", "genes.tsv")
    save("c1\nc2", "barcodes.tsv")
    found = od.read(tmp_path).to_frame().to_dict("list")
    assert found == {"Actb": [4, 0], "Tp53": [0, 0], "Actb.1": [0, 17]}
    for lost in range(2, 8):
        save(matrix[:-lost], "matrix.mtx")
        with pytest.raises(ValueError, match="cut short"):
            od.read(tmp_path)


def test_published_10x_folder():
    folder = real_file("ORDINATE_FORMATS", "cr3.0")
    with pytest.warns(od.OrdinateWarning, match="mixes"):
        exp = od.read(folder)
    assert (exp.shape, exp.adata.X.sum()) == ((5, 5), 80147)


def test_one_genome_of_a_10x_file(tmp_path):
    path = shutil.copy(FIXTURES / "tenx.h5", tmp_path)
    whole = od.read(path).to_frame()
    with h5py.File(path, "r+") as file:
        file["matrix/features"].pop("genome", None)
        file["matrix/features/genome"] = [b"mm10"] + [b"GRCh38"] * (whole.shape[1] - 1)
    pd.testing.assert_frame_equal(od.read(path, genome="GRCh38").to_frame(), whole.iloc[:, 1:])
    with pytest.raises(KeyError, match="no genome 'hg19'.*'mm10', 'GRCh38'"):
        od.read(path, genome="hg19")


def biom(clades, *, as_ids):
    rows = [
        {"id": clade if as_ids else f"t{at}", "metadata": {"taxonomy": clade.split("|")}}
        for at, clade in enumerate(clades)
    ]
    document = json.loads((FIXTURES / "json.biom").read_text(encoding="utf-8"))
    document |= {"rows": rows, "columns": [{"id": "s", "metadata": None}], "shape": [len(rows), 1]}
    document |= {"matrix_type": "dense", "matrix_element_type": "float"}
    return json.dumps(document | {"data": [[value] for value in clades.values()]})


@pytest.mark.parametrize("as_ids", [True, False])
def test_biom_with_stacked_ranks(save, as_ids):
    clades = {"k__K": 100, "k__K|p__P": 100, "k__K|p__P|c__C": 60.5, "k__K|p__P|c__D": 39.5}
    path = save(biom(clades, as_ids=as_ids))
    assert od.read(path).to_frame().iloc[0].tolist() == [60.5, 39.5]
    assert od.read(path, rank="phylum").to_frame().iloc[0].tolist() == [100]
    # Reads that could be placed only in the kingdom or phylum are not sums of the others.
    assert od.read(save(biom(clades | {"k__K|p__P": 3}, as_ids=as_ids))).shape == (1, 4)


def test_qiime_declares_missing_values_by_column(save):
    frame = od.read_metadata(
        save(
            "id\tsite\tph\tnote\n#q2:types\tcategorical\tnumeric\tcategorical\n"
            "#q2:missing\tINSDC:missing\tINSDC:missing\tblank\n"
            "a\tgut\tnot collected\tnot applicable\nb\tnot applicable\t6.5\tx\n"
        )
    )
    assert frame.isna().to_numpy().tolist() == [[False, True, False], [True, False, False]]
    assert frame.loc["b", "ph"] == 6.5


def test_repeated_metadata_columns_are_numbered(save):
    frame = od.read_metadata(save("id,ph,site,ph,ph\na,1,x,2,3\nb,4,y,5,6\n"))
    assert frame.loc["b"].to_dict() == {"ph": 4, "site": "y", "ph.1": 5, "ph.2": 6}


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("0,0.2,0.5\n0.2,0,0.4\n0.5,0.4,0\n", "123"),
        ("0.0e+00 2.0e-01 5.0e-01\n2.0e-01 0.0e+00 4.0e-01\n5.0e-01 4.0e-01 0.0e+00\n", "123"),
        ("0\n0.2\t0\n0.5\t0.4\t0\n", "123"),
        ("0,1,2\n0,0.2,0.5\n0.2,0,0.4\n0.5,0.4,0\n", "012"),
        (",0,1,2\n0,0,0.2,0.5\n1,0.2,0,0.4\n2,0.5,0.4,0\n", "012"),
    ],
)
def test_distances_without_ids_are_numbered(save, text, ids):
    distances = od.read_distances(save(text))
    assert distances.samples.index.tolist() == list(ids)
    assert distances.condensed.tolist() == [0.2, 0.5, 0.4]


def test_a_long_table_may_repeat_a_measurement_but_not_a_count(save):
    text = "sample,protein,peptide,value\na,P,x,{}\na,P,{},{}\na,Q,z,2\nb,P,x,3\nb,Q,z,4\n"
    found = od.read(save(text.format(1.5, "y", 1.5))).to_frame()
    np.testing.assert_array_equal(found, [[1.5, 2], [3, 4]])
    for cells in ((1, "y", 1), (1.5, "y", 2.5), (1.5, "x", 1.5)):
        with pytest.raises(ValueError, match="second value for 'P'"):
            od.read(save(text.format(*cells)))


def test_long_ids_are_short_but_distinct_in_messages():
    ids = [f"{'ACGT' * 30}{base}{'TGCA' * 30}" for base in "AC"]
    exp = od.OrdinationExperiment(pd.DataFrame([[1, 2], [3, 4]], ["a", "b"], ids), rows="samples")
    with pytest.raises(KeyError) as unknown:
        exp[:, ["G" * 300]]
    shown = [word.strip(",") for word in repr(exp).split() if word.startswith("ACGT")]
    assert len(set(shown)) == 2
    assert max(map(len, f"{exp!r} {unknown.value}".split())) < 60


@pytest.mark.parametrize("separator", ",\t")
def test_a_header_of_many_lineages(save, separator):
    names = [
        f"k__Bacteria;p__Firmicutes;c__Bacilli;o__Lactobacillales;g__G{at}" for at in range(600)
    ]
    frame = pd.DataFrame(np.arange(1800).reshape(3, 600), ["a", "b", "c"], names)
    pd.testing.assert_frame_equal(od.read(save(frame.to_csv(sep=separator))).to_frame(), frame)
