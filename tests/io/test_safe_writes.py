"""Nothing of others' is deleted, and a write that is killed, raced or stopped leaves a whole."""

import errno
import itertools
import os
import re
import shutil
import stat
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import anndata
import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
import zarr

import ordinate as od
from ordinate.io import atomic, drafts

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals, limits or modes")
quiet_zarr = pytest.mark.filterwarnings("ignore:.*([Zz]arr|shard)")


def contents(folder):
    files = (each for each in folder.rglob("*") if each.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def assert_refused(exp, path, message):
    before = contents(path.parent)
    with pytest.raises(ValueError, match=message):
        exp.write(path)
    assert contents(path.parent) == before


@pytest.mark.slow
@quiet_zarr
def test_only_a_store_that_is_an_anndata_is_replaced(exp, tmp_path):
    zarr.open_group(tmp_path / "images.zarr", mode="w").create_group("slide")
    assert_refused(exp, tmp_path / "images.zarr", "'slide'")
    anndata.AnnData(np.eye(2)).write_zarr(tmp_path / "theirs.zarr")
    (tmp_path / "theirs.zarr" / ".DS_Store").write_text("")
    exp.write(tmp_path / "theirs.zarr")
    assert od.read(tmp_path / "theirs.zarr").shape == (6, 4)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["notes.txt", "obs/notes.txt", "X/notes.txt", "plots/1"])
def test_a_store_with_a_users_file_is_kept(exp, tmp_path, name):
    exp.write(path := tmp_path / "ours.zarr")
    (path / name).parent.mkdir(exist_ok=True)
    (path / name).write_text("mine")
    assert_refused(exp, path, name.removesuffix("/1"))


def test_only_a_workbook_of_ours_is_replaced(exp, table, tmp_path):
    for engine in ("openpyxl", "xlsxwriter"):
        with pd.ExcelWriter(lab := tmp_path / "lab.xlsx", engine=engine) as book:
            table.to_excel(book, sheet_name="assay_X")
            table.to_excel(book, sheet_name="samples")
        assert_refused(od.read(lab, sheet="assay_X", rows="samples"), lab, "did not write")
    exp.write(ours := tmp_path / "ours.xlsx")
    exp[:3].write(ours)
    assert od.read(ours).shape == (3, 4)
    edited = openpyxl.load_workbook(ours)
    edited["samples"]["F1"] = "my note"
    edited.save(ours)
    assert_refused(exp, ours, "saved by another program")


def test_only_an_h5ad_that_is_an_anndata_is_replaced(exp, tmp_path):
    with h5py.File(path := tmp_path / "other.h5ad", "w") as file:
        file["spectra"] = [1, 2]
    assert_refused(exp, path, "other things")
    anndata.AnnData(np.eye(2)).write_h5ad(path)
    with h5py.File(path, "a") as file:
        file["spectra"] = [1, 2]
    assert_refused(exp, path, "other things")
    path.write_text("notes")
    assert_refused(exp, path, "other things")
    path.write_text("")
    exp.write(path)
    path.write_bytes(path.read_bytes()[:2000])
    exp.write(path)
    assert od.read(path).shape == (6, 4)


@pytest.mark.slow
def test_a_report_replaces_only_a_report(exp, tmp_path):
    od.pca(exp)
    (page := tmp_path / "index.html").write_text("<p>mine")
    with pytest.raises(ValueError, match="not a report"):
        od.report(exp, page)
    assert page.read_text() == "<p>mine"


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("array", ["X", "obs/x"])
@pytest.mark.parametrize("zarr_format", [2, 3])
def test_a_store_that_lacks_a_chunk_is_refused(exp, tmp_path, array, lazy, zarr_format):
    exp.samples["zeros"] = 0  # for which zarr writes no chunk
    path = tmp_path / "ours.zarr"
    can_choose = hasattr(anndata.settings, "zarr_write_format")
    if zarr_format == 2 and not can_choose:
        pytest.skip("this version of anndata writes only zarr's format 3")
    with anndata.settings.override(**{"zarr_write_format": zarr_format} if can_choose else {}):
        exp.write(path)
        exp.write(path)
    assert od.read(path, lazy=lazy).samples["zeros"].eq(0).all()
    next(each for each in (path / array).rglob("0*") if each.is_file()).unlink()
    with pytest.raises(ValueError, match=f"Chunk files of '{array}' are missing"):
        od.read(path, lazy=lazy)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".h5ad", ".zarr"])
def test_names_are_portable_and_come_back(exp, tmp_path, suffix):
    names = ["C:N", "pH", "ph", "mg/L", "aux", "Con.1", "n?", "end.", "é", "e\u0301", "long" * 80]
    for number, name in enumerate(names):
        exp.samples[name] = exp.features[name] = number
    exp.samples.index.name = "PH"
    od.pca(exp, name="a:b")
    od.pca(exp, name="A:B", scale=True)
    exp.adata.layers["n*2"] = exp.adata.X * 2
    exp.adata.obsm["shares"] = exp.samples[["mg/L", "C:N"]]
    exp.adata.uns["by group"] = {"T/NK": 1, "x": {"a": 2, "A": 3}}
    exp.adata.raw = exp.adata
    exp.write(path := tmp_path / f"ours{suffix}")
    back = od.read(path)
    pd.testing.assert_frame_equal(back.samples, exp.samples)
    pd.testing.assert_frame_equal(back.adata.raw.var, exp.features)
    pd.testing.assert_frame_equal(back.adata.obsm["shares"], exp.adata.obsm["shares"])
    assert set(back.adata.raw.varm) == set(exp.adata.varm)
    np.testing.assert_array_equal(back.adata.raw.X, exp.adata.X)
    np.testing.assert_array_equal(back.assays["n*2"], exp.adata.X * 2)
    assert back.adata.uns["by group"] == exp.adata.uns["by group"]
    assert dict(back.ordinations) == dict(exp.ordinations)
    stored = [each.relative_to(path).as_posix() for each in path.rglob("*")]
    assert not [name for name, n in Counter(map(str.lower, stored)).items() if n > 1]
    forbidden = r'(?i)[<>:"|?*]|[. ](/|$)|/(aux|con)(\.|/|$)'
    assert not [name for name in stored if re.search(forbidden, name)]


def fill(folder, run, names=("a", "b", "c")):
    with atomic.filling(folder) as draft:
        for name in names:
            (draft / name).write_text(run)


def visible(folder):
    return {file.name: file.read_text() for file in folder.glob("[!.]*") if file.is_file()}


OLD, NEW = dict.fromkeys("abx", "old"), dict.fromkeys("abc", "new")
LAYOUTS = ["ours", "with a file", "with a subfolder"]


@pytest.fixture(params=itertools.product(LAYOUTS, ["exchange", "renames only"]), ids=" ".join)
def renew(request, tmp_path, monkeypatch):
    """Makes the folder as the first run left it, and gives it with the user's files in it."""
    layout, system = request.param
    if system == "renames only":
        monkeypatch.setattr(atomic, "_exchange", lambda *_: False)

    def renewed():
        shutil.rmtree(folder := tmp_path / "out", ignore_errors=True)
        fill(folder, "old", OLD)
        if layout == "with a subfolder":
            (folder / "plots").mkdir()
        if layout == "ours":
            return folder, {}
        (folder / "notes").write_text("mine")
        return folder, {"notes": "mine"}

    renewed.is_one_step = system == "exchange" and layout != "with a subfolder"
    return renewed


def interrupt(monkeypatch, step, action):
    """Act before the step-th change of a name on disk."""
    calls = itertools.count()

    def counted(original, *args, **kwargs):
        if next(calls) == step:
            action()
        return original(*args, **kwargs)

    for name in ("rename", "replace", "link", "unlink"):
        monkeypatch.setattr(os, name, partial(counted, getattr(os, name)))


@pytest.mark.slow
@posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_folder_write_that_is_killed_at_any_step(renew, tmp_path, monkeypatch):
    for step in itertools.count():
        folder, mine = renew()
        if not (child := os.fork()):
            try:
                interrupt(monkeypatch, step, lambda: os._exit(9))
                fill(folder, "new")
                os._exit(0)
            finally:
                os._exit(1)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, 9)
        if visible(folder) not in (OLD | mine, NEW | mine):
            assert not renew.is_one_step
            assert mine.items() <= visible(folder).items()
            assert not {"old", "new"} <= set(visible(folder).values())
            with pytest.raises((ValueError, FileNotFoundError), match="cut off|no file or folder"):
                od.read(folder)
        with pytest.raises(ZeroDivisionError), atomic.filling(folder):
            raise ZeroDivisionError
        assert visible(folder) in (OLD | mine, NEW | mine)
        fill(folder, "next")
        assert visible(folder) == dict.fromkeys("abc", "next") | mine
        assert [it.name for it in tmp_path.rglob(".*")] == [atomic.MANIFEST]
        if status == 0:
            break
    assert step > 2


@pytest.mark.slow
def test_a_folder_write_that_meets_a_locked_file(renew, monkeypatch):
    met = []

    def locked():
        met.append(True)
        raise PermissionError(errno.EACCES, "in use")

    for step in itertools.count():
        folder, mine = renew()
        with monkeypatch.context() as patch:
            interrupt(patch, step, locked)
            try:
                fill(folder, "new")
                expected = NEW
            except PermissionError:
                expected = OLD
        assert visible(folder) == expected | mine
        fill(folder, "next")
        assert visible(folder) == dict.fromkeys("abc", "next") | mine
        if len(met) == step:
            break
    assert step > 2


def test_folder_writes_that_race(renew):
    folder, mine = renew()
    together = threading.Barrier(4, timeout=30)

    def write(run):
        with atomic.filling(folder) as draft:
            for name in ("a", "b", f"only {run}"):
                (draft / name).write_text(run)
            together.wait()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, "1234"))
    last = (folder / "a").read_text()
    assert visible(folder) == dict.fromkeys(("a", "b", f"only {last}"), last) | mine


def test_a_folder_that_is_rewritten_while_it_is_read(exp, tmp_path, monkeypatch):
    from ordinate.io.formats import exported

    exp.write(tmp_path / "out")
    table_of_sheet = exported.table_of_sheet

    def overtaken(*args):
        table = table_of_sheet(*args)
        exp.samples["x"] += 1
        exp.write(tmp_path / "out")
        return table

    monkeypatch.setattr(exported, "table_of_sheet", overtaken)
    with pytest.raises(ValueError, match="written anew"):
        od.read(tmp_path / "out")


def test_the_working_folder_stays_where_it_is(exp, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exp.write(".")
    exp[:3].write(".")
    assert od.read(Path.cwd()).shape == (3, 4)


def test_only_drafts_that_are_abandoned_are_cleared(tmp_path):
    names = [".ordinate-00000000-1-0000000a", ".ordinate-00000000-1-0000000b", ".ordinate-settings"]
    for name in names:
        (tmp_path / name).mkdir()
    for name in names[1:]:
        os.utime(tmp_path / name, (time.time() - 2 * 24 * 3600,) * 2)
    with drafts.drafting(tmp_path) as live:
        fill(tmp_path / "out", "new")
        assert {it.name for it in tmp_path.glob(".*")} == {live.root.name, names[0], names[2]}


@posix
def test_rights_are_the_usual_ones_or_those_that_were_set(exp, tmp_path, monkeypatch):
    modes, mkdir = [], os.mkdir
    monkeypatch.setattr(os, "mkdir", lambda it, mode=0o777: (modes.append(mode), mkdir(it, mode)))
    for name, mode in (("out", 0o750), ("out.h5ad", 0o640)):
        exp.write(tmp_path / name)
        (tmp_path / name).chmod(mode)
        exp.write(tmp_path / name)
        assert stat.S_IMODE((tmp_path / name).stat().st_mode) == mode
    assert set(modes) == {0o777}  # on Windows, 0o700 shuts others out of all that is made inside


@posix
@pytest.mark.slow
@pytest.mark.parametrize("name", ["out.h5ad", "out.zarr", "out.xlsx", "out"])
def test_a_full_disk_is_an_error_that_names_the_file(exp, tmp_path, name):
    exp.write(path := tmp_path / name)
    before = contents(tmp_path)
    script = """
import gc, resource, sys
import numpy as np
import ordinate as od

big = od.OrdinationExperiment(np.random.default_rng(0).random((300, 30)))
big.adata.uns["text"] = np.array([f"{it:080}" for it in range(50_000)], object)
for limit in (0, 500, 6_000, 20_000, 50_000, *[3_000_000] * sys.argv[1].endswith("h5ad")):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    try:
        big.write(sys.argv[1])
    except OSError as error:
        print(error.errno, error.filename)
    gc.collect()
"""
    done = subprocess.run([sys.executable, "-Bc", script, path], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert set(done.stdout.splitlines()) == {f"{errno.EFBIG} {path}"}
    assert contents(tmp_path) == before
    assert list(tmp_path.iterdir()) == [path]
