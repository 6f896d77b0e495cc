"""What holds for every file format, built in or registered from outside."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ordinate as od
from ordinate.core.ingest.tables import RawTable
from ordinate.io.format import FORMATS, Content
from ordinate.io.formats import BUILT_IN, in_order
from ordinate.io.input_file import open_input
from ordinate.io.read import read_coordinates
from ordinate.io.write import Writer

FIXTURES = Path(__file__).parents[1] / "io" / "fixtures"
TABLE = pd.DataFrame([[5, 1], [0, 3], [2, 0]], ["s1", "s2", "s3"], ["f1", "f2"])


def read_toy(source):
    _, header, *rows, end = source.path.read_text().splitlines()
    if end != "END":
        raise source.error("It is cut short.")
    ids, *values = zip(*(row.split(",") for row in rows), strict=True)
    sides = pd.DataFrame(index=list(ids)), pd.DataFrame(index=header.split(",")[1:])
    return Content({"X": RawTable(np.array(values, int).T, *sides)}, "samples")


def save_toy(experiment, path):
    path.write_bytes(f"TOY\n{experiment.to_frame().to_csv()}END\n".encode())


TOY = od.extend.Format(
    name="toy",
    title="toy table",
    recognises=lambda source: source.start.startswith(b"TOY"),
    read=read_toy,
    writers=(Writer(suffix=".toy", save=save_toy),),
)

# For each format and each thing that it reads: a file, its options, and the shape of what it holds.
# A suffix alone stands for a file that is written here.
SAMPLES = {
    ("biom", "read"): ("hdf5.biom", {}, (3, 2)),
    ("exported", "read"): (".xlsx", {}, (3, 2)),
    ("newick", "read_tree"): ("tree.nwk", {}, (5, 3)),
    ("ordination_text", "read"): ("ordination.txt", {}, (3, 2)),
    ("ordination_text", "read_coordinates"): ("ordination.txt", {}, (3, 2)),
    ("parquet", "read"): ("table.parquet", {}, (3, 2)),
    ("parquet", "read_metadata"): ("table.parquet", {}, (2, 3)),
    ("parquet", "read_distances"): (".parquet", {}, (3, 3)),
    ("qiime_artifact", "read"): ("table.qza", {}, (3, 2)),
    ("qiime_artifact", "read_metadata"): ("taxonomy.qza", {}, (2, 4)),
    ("qiime_artifact", "read_distances"): ("distances.qza", {}, (4, 4)),
    ("qiime_artifact", "read_coordinates"): ("pcoa.qza", {}, (3, 2)),
    ("qiime_artifact", "read_tree"): ("tree.qza", {}, (5, 3)),
    ("r", "read"): ("phyloseq.rds", {}, (3, 2)),
    ("r", "read_metadata"): ("frame.rds", {}, (2, 3)),
    ("r", "read_distances"): ("dist.rds", {}, (3, 3)),
    ("h5mu", "read"): (".h5mu", {"part": "only"}, (3, 2)),
    ("stores", "read"): (".h5ad", {}, (3, 2)),
    ("tenx_folder", "read"): ("tenx", {}, (3, 2)),
    ("tenx_hdf5", "read"): ("tenx.h5", {}, (3, 2)),
    ("featurecounts", "read"): ("featurecounts.txt", {}, (2, 3)),
    ("metaphlan", "read"): ("metaphlan.txt", {}, (2, 3)),
    ("mothur", "read"): ("mothur.shared", {"label": "0.10"}, (2, 2)),
    ("phylip", "read_distances"): ("lower.dist", {}, (4, 4)),
    ("mzmine", "read"): ("mzmine.csv", {}, (2, 3)),
    ("qiime_text", "read_metadata"): ("qiime_metadata.tsv", {}, (3, 4)),
    ("long", "read"): ("long.csv", {}, (3, 3)),
    ("metaboanalyst", "read"): ("metaboanalyst.csv", {}, (4, 3)),
    ("table", "read"): ("plain.csv", {}, (6, 4)),
    ("table", "read_metadata"): ("samples.tsv", {}, (6, 4)),
    ("table", "read_distances"): ("square.tsv", {}, (4, 4)),
    **{
        (path.stem, "read"): (f"producers/{path.name}", {}, (2, 2))
        for path in (FIXTURES / "producers").iterdir()
    },
    ("toy", "read"): (".toy", {}, (3, 2)),
}
RECORDS = [*BUILT_IN, TOY]
JOBS = ("read", "read_metadata", "read_distances", "read_tree", "read_coordinates")

each_reader = pytest.mark.parametrize(
    ("name", "job"), [(it.name, job) for it in RECORDS for job in JOBS if getattr(it, job)]
)
each_writer = pytest.mark.parametrize(
    ("name", "suffix"), [(it.name, writer.suffix) for it in RECORDS for writer in it.writers]
)


@pytest.fixture(autouse=True)
def toy():
    od.extend.register(TOY)
    yield
    od.extend.unregister(TOY)


@pytest.fixture
def experiment():
    return od.OrdinationExperiment(TABLE, rows="samples")


def write(experiment, path):
    """As the only part, where the format is one of parts."""
    has_parts = any(
        it.has_parts for each in RECORDS for it in each.writers if it.suffix == path.suffix
    )
    (od.MultiExperiment({"only": experiment}) if has_parts else experiment).write(path)
    return {"part": "only"} if has_parts else {}


@pytest.fixture
def sample(name, job, experiment, tmp_path):
    """A copy of the format's file, under a name that gives nothing away."""
    file, path = SAMPLES[name, job][0], tmp_path / "sample"
    if file == ".parquet":
        od.distance(experiment, "euclidean").to_frame().to_parquet(path)
    elif file.startswith("."):
        write(experiment, path.with_suffix(file))
        path.with_suffix(file).rename(path)
    else:
        (shutil.copytree if (FIXTURES / file).is_dir() else shutil.copy)(FIXTURES / file, path)
    return path


def frame_of(path, name, job, **options):
    if job == "read_tree":  # which has no options
        tree = od.Tree.read(path)
        return pd.DataFrame({"parent": tree.parents, "length": tree.lengths, "name": tree.names})
    if job == "read_coordinates":  # nor has this
        return read_coordinates(path).scores
    found = getattr(od, job)(path, **SAMPLES[name, job][1], **options)
    if name == "ordination_text":
        return found.ordinations["ordination"].scores()
    return found if job == "read_metadata" else found.to_frame()


@each_reader
def test_no_earlier_format_claims_its_file(name, job, sample):
    with open_input(sample, {}) as source:
        first = next(it for it in in_order() if getattr(it, job) and it.recognises(source))
    assert first.name == name


@pytest.mark.slow
@each_reader
def test_it_reads_its_file_and_can_be_forced_to(name, job, sample):
    frame = frame_of(sample, name, job)
    assert frame.shape == SAMPLES[name, job][2]
    pd.testing.assert_frame_equal(frame_of(sample, name, job, format=name), frame)


@each_reader
def test_a_truncated_copy_is_refused(name, job, sample):
    file = sample / "matrix.mtx.gz" if sample.is_dir() else sample
    content = file.read_bytes()
    # Text that ends between rows looks whole, so it is cut in the middle of its last.
    lost = content if b"\0" in content else content.splitlines(keepends=True)[-1]
    file.write_bytes(content[: -(len(lost) // 2)])
    with pytest.raises(ValueError, match="(?s)sample.*cut short"):
        frame_of(sample, name, job)


@each_writer
def test_what_it_writes_reads_back(name, suffix, experiment, tmp_path):
    if suffix == ".zarr":
        pytest.importorskip("zarr")
    options = write(experiment, path := tmp_path / f"written{suffix}")
    back = od.read(path, **options)
    assert back.history[-1].details["format"] == FORMATS[name].title
    pd.testing.assert_frame_equal(back.to_frame(), TABLE, check_names=False)


@each_writer
def test_it_does_not_replace_a_stranger_s_file(name, suffix, experiment, tmp_path):
    (path := tmp_path / f"notes{suffix}").write_text("mine")
    with pytest.raises(ValueError, match="notes"):
        write(experiment, path)
    assert path.read_text() == "mine"


def test_an_unknown_suffix_is_told_the_known_ones(experiment, tmp_path):
    with pytest.raises(ValueError, match=r"\.h5ad.* or \.toy"):
        experiment.write(tmp_path / "table.txt")
