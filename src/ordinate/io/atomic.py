"""Writing so that a failure, or a killed process, leaves what was there whole."""

from __future__ import annotations

import ctypes
import errno
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ordinate._base.messages import listing
from ordinate.io.drafts import NAME, Draft, await_turn, clear_abandoned, drafting, drafts_in
from ordinate.io.input_file import sha256

# Lists the files that were written into a folder, which alone may be replaced later.
MANIFEST = ".ordinate-files.json"


@contextmanager
def replacing(path: Path, check: Callable[[Path], None] = lambda _: None) -> Iterator[Path]:
    """A path to write a file or folder to. It takes the place of ``path`` if all goes well.

    ``check`` raises if what is at ``path`` must not be deleted. It is asked before the work, and
    again after it.
    """
    path = path.resolve()
    with _naming(path), drafting(path.parent) as draft:
        _check_replaceable(path, check)
        new = draft.new / path.name
        yield new
        if new.is_file():
            with new.open("rb+") as written:
                os.fsync(written.fileno())
        else:
            await_turn(draft, path)
        _check_replaceable(path, check)
        if path.exists():
            shutil.copymode(path, new)
        if not path.is_dir():
            new.replace(path)
        elif not _exchange(new, path):
            draft.switch([path.name])


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """An empty folder, whose files replace our earlier ones in ``folder`` if all goes well.

    Files that something else wrote there, or has changed since, are kept. The folder is swapped
    whole if it can be moved, and otherwise its files are switched within it.
    """
    folder = folder.resolve()
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file, and a folder is needed.")
    is_movable = _is_movable(folder)
    with _naming(folder), drafting(folder.parent if is_movable else folder) as draft:
        clear_abandoned(folder if is_movable else folder.parent, draft)
        new = draft.new / folder.name if is_movable else draft.new
        new.mkdir(exist_ok=True)
        yield new
        digests = {file.name: sha256(file) for file in sorted(new.iterdir())}
        (new / MANIFEST).write_text(json.dumps(digests), encoding="ascii")
        await_turn(draft, folder)
        for other in _switching(folder):  # killed on another machine, since it is our turn
            if other.is_of_user(draft):
                other.discard()
        if not folder.exists():
            new.rename(folder)
            return
        ours = written_files(folder) | ({MANIFEST} if (folder / MANIFEST).exists() else set())
        if taken := [it for it in digests if os.path.lexists(folder / it) and it not in ours]:
            raise ValueError(
                f"{folder} has files that Ordinate did not write, or that were changed since: "
                f"{listing(taken)}. Move them, or choose another folder."
            )
        if not is_movable:
            draft.switch(ours)
        elif not _swap(draft, folder, ours):
            with drafting(folder) as inner:
                for name in [*digests, MANIFEST]:
                    (new / name).rename(inner.new / name)
                inner.switch(ours)


def written_files(folder: Path) -> set[str]:
    """The files that ``filling`` put into a folder, and that are as it left them."""
    listed = _manifest(folder)
    return {
        file.name
        for file in (folder.iterdir() if listed else ())
        if file.name in listed and file.is_file() and sha256(file) == listed[file.name]
    }


def edition(folder: Path) -> dict[str, str] | None:
    """What tells one write of a folder from the next, or None while its files are switched."""
    return None if _switching(folder) else _manifest(folder)


def _switching(folder: Path) -> list[Draft]:
    return [draft for draft in drafts_in(folder) if MANIFEST in draft.unfinished()]


def _manifest(folder: Path) -> dict[str, str]:
    try:
        return dict(json.loads((folder / MANIFEST).read_bytes()))
    except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
        return {}


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """The system's errors name the draft or nothing, and users know only their own path."""
    try:
        yield
    except OSError as error:
        if error.errno is None or (error.filename and not NAME.search(str(error.filename))):
            raise
        raise OSError(error.errno, os.strerror(error.errno), str(path)) from error


def _check_replaceable(path: Path, check: Callable[[Path], None]) -> None:
    if not path.exists():
        return
    if not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    if any(path.iterdir()) if path.is_dir() else path.stat().st_size:
        check(path)


def _is_movable(folder: Path) -> bool:
    """Moving a folder pulls it from under the programs that work in it, or in its subfolders."""
    if not folder.exists():
        return True
    if folder.samefile(".") or os.path.ismount(folder) or not os.access(folder.parent, os.W_OK):
        return False
    subfolders = {each for each in folder.iterdir() if each.is_dir()}
    return os.access(folder, os.W_OK) and subfolders <= {it.root for it in drafts_in(folder)}


def _swap(draft: Draft, folder: Path, ours: set[str]) -> bool:
    """Swap the folder for the draft, if that keeps its owners and others' files in place."""
    new = draft.new / folder.name
    if (new.stat().st_uid, new.stat().st_gid) != (folder.stat().st_uid, folder.stat().st_gid):
        return False
    try:
        others = {it.name: it.lstat().st_ino for it in folder.iterdir() if it.name not in ours}
        shutil.copystat(folder, new)
        os.utime(new)
        for name in others:
            os.link(folder / name, new / name, follow_symlinks=False)
    except (OSError, NotImplementedError):
        return False
    if _exchange(new, folder):
        old = new
    elif others:  # between two renames they would be hidden, and after a kill they would stay so
        return False
    else:
        draft.switch([folder.name])
        old = draft.old / folder.name
    for each in list(old.iterdir()):  # one may have been saved in the last moment
        if each.name not in ours and each.lstat().st_ino != others.get(each.name):
            each.replace(folder / each.name)
    return True


def _exchange(new: Path, old: Path) -> bool:
    """Swap two folders in one step if the system can, since a rename cannot replace one."""
    here, swap = -100, 2  # AT_FDCWD; RENAME_EXCHANGE on Linux and RENAME_SWAP on macOS
    libc: Any = None if sys.platform == "win32" else ctypes.CDLL(None)
    if hasattr(libc, "renameat2"):
        return not libc.renameat2(here, bytes(new), here, bytes(old), swap)
    return hasattr(libc, "renamex_np") and not libc.renamex_np(bytes(new), bytes(old), swap)
