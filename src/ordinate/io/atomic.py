"""Writing so that a failure, or a killed process, leaves what was there whole."""

from __future__ import annotations

import ctypes
import hashlib
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ordinate.core.messages import listing

# Lists the files that were written into a folder, which alone may be replaced later.
MANIFEST = ".ordinate-files.json"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write a file or folder to. It takes the place of ``path`` if all goes well."""
    path = path.resolve()
    with _scratch_beside(path) as scratch:
        draft = scratch / path.name
        yield draft
        if path.exists():
            shutil.copymode(path, draft)
        if draft.is_file():
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
        if path.is_dir() and draft.is_dir():
            _exchange(draft, path)
        else:
            draft.replace(path)


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """An empty folder, whose files replace our earlier ones in ``folder`` if all goes well.

    Files that something else wrote there, or has changed since, are never touched.
    """
    folder = folder.resolve()
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file, and a folder is needed.")
    with _scratch_beside(folder / MANIFEST if folder.exists() else folder) as scratch:
        draft = scratch / "draft"
        draft.mkdir()
        yield draft
        names = sorted(
            file.relative_to(draft).as_posix() for file in draft.rglob("*") if file.is_file()
        )
        (draft / MANIFEST).write_text(json.dumps({name: checksum(draft / name) for name in names}))
        if not folder.exists():
            draft.rename(folder)
            return
        ours = written_files(folder)
        if foreign := [name for name in names if (folder / name).exists() and name not in ours]:
            raise ValueError(
                f"{folder} has files that Ordinate did not write, or that were changed since: "
                f"{listing(foreign)}. Move them, or choose another folder."
            )
        for name in [*names, MANIFEST]:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).replace(folder / name)
        for name in ours.difference(names):
            (folder / name).unlink()


def written_files(folder: Path) -> set[str]:
    """The files that ``filling`` put into a folder, and that are as it left them."""
    if not (folder / MANIFEST).is_file():
        return set()
    listed = json.loads((folder / MANIFEST).read_text())
    return {
        name
        for name, digest in listed.items()
        if (file := (folder / name).resolve()).is_relative_to(folder.resolve())
        and file.is_file()
        and checksum(file) == digest
    }


def checksum(file: Path) -> str:
    """A file's SHA-256."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@contextmanager
def _scratch_beside(path: Path) -> Iterator[Path]:
    """A temporary folder on the same file system, since only there is renaming atomic."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".ordinate-", dir=path.parent) as scratch:
        yield Path(scratch)


def _exchange(new: Path, old: Path) -> None:
    """Swap two folders: in one step where the system can, since a rename cannot replace one."""
    here, swap = -100, 2  # AT_FDCWD; RENAME_EXCHANGE on Linux and RENAME_SWAP on macOS
    libc: Any = None if sys.platform == "win32" else ctypes.CDLL(None)
    if hasattr(libc, "renameat2") and not libc.renameat2(here, bytes(new), here, bytes(old), swap):
        return
    if hasattr(libc, "renamex_np") and not libc.renamex_np(bytes(new), bytes(old), swap):
        return
    aside = old.rename(new.with_name(f"old-{old.name}"))
    try:
        new.rename(old)
    except BaseException:
        aside.rename(old)
        raise
