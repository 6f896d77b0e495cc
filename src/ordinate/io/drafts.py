"""The hidden folder in which a write is prepared, and its fate if the writer is killed."""

from __future__ import annotations

import json
import os
import platform
import random
import re
import secrets
import shutil
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

NAME = re.compile(r"\.ordinate-(?P<machine>[0-9a-f]{8})-(?P<process>\d{1,9})-[0-9a-f]{8}")

_MACHINE = f"{zlib.crc32(platform.node().encode()):08x}"
_ABANDONED_SECONDS = 24 * 3600
_LONGEST_TURN_SECONDS = 300
_in_use: set[str] = set()  # the names of this process's drafts


@dataclass(frozen=True)
class Draft:
    """``new`` holds what is to appear beside ``root``, and ``old`` takes what it replaces."""

    root: Path

    @property
    def new(self) -> Path:
        return self.root / "new"

    @property
    def old(self) -> Path:
        return self.root / "old"

    @property
    def journal(self) -> Path:
        return self.root / "journal"

    def unfinished(self) -> dict[str, int]:
        """What a switch that has begun and not ended brings in, with its times of last change."""
        try:
            return json.loads(self.journal.read_bytes())
        except (FileNotFoundError, PermissionError):
            return {}

    def switch(self, outgoing: Iterable[str]) -> None:
        """Move the old out and then the new in, so that the two never stand side by side."""
        incoming = {each.name: each.stat().st_mtime_ns for each in self.new.iterdir()}
        (self.root / "plan").write_text(json.dumps(incoming), encoding="ascii")
        (self.root / "plan").rename(self.journal)
        for name in outgoing:
            (self.root.parent / name).rename(self.old / name)
        for name in incoming:
            (self.new / name).rename(self.root.parent / name)
        self.journal.unlink()

    def discard(self) -> None:
        """Undo an unfinished switch, and then delete the draft."""
        if incoming := self.unfinished():
            for each in list(self.root.parent.iterdir()):
                was_moved_in = each.name in incoming and not (self.new / each.name).exists()
                if was_moved_in and each.stat().st_mtime_ns == incoming[each.name]:
                    each.rename(self.new / each.name)
            for each in list(self.old.iterdir()):
                if not os.path.lexists(self.root.parent / each.name):
                    each.rename(self.root.parent / each.name)
            self.journal.unlink()
        for flag in self.root.glob("turn-*"):
            with suppress(OSError):
                flag.unlink()
        shutil.rmtree(self.root, ignore_errors=True)

    def is_of_user(self, other: Draft) -> bool:
        return self.root.lstat().st_uid == other.root.stat().st_uid

    def is_abandoned(self) -> bool:
        """Its process is gone or, where that cannot be seen from here, it has long been idle."""
        maker = NAME.fullmatch(self.root.name)
        if maker and maker["machine"] == _MACHINE:
            if int(maker["process"]) == os.getpid():
                return self.root.name not in _in_use
            if not psutil.pid_exists(int(maker["process"])):
                return True
        return _age(self.root) > _ABANDONED_SECONDS and all(
            _age(each) > _ABANDONED_SECONDS for each in self.root.rglob("*")
        )


def drafts_in(folder: Path) -> list[Draft]:
    return [Draft(root) for root in folder.glob(".ordinate-*") if NAME.fullmatch(root.name)]


@contextmanager
def drafting(folder: Path) -> Iterator[Draft]:
    """A draft in the folder that is written to, since renaming works only within a file system."""
    draft = Draft(folder / f".ordinate-{_MACHINE}-{os.getpid()}-{secrets.token_hex(4)}")
    _in_use.add(draft.root.name)
    try:
        # Not mkdtemp: on Windows, what is made in it stays closed to everyone but its owner.
        draft.new.mkdir(parents=True)
        draft.old.mkdir()
        with suppress(OSError):  # some network drives have no modes
            for part in (draft.new, draft.old):
                part.chmod(part.stat().st_mode & ~0o077)
        clear_abandoned(folder, draft)
        yield draft
    finally:
        try:
            draft.discard()
        finally:
            _in_use.remove(draft.root.name)


def clear_abandoned(folder: Path, own: Draft) -> None:
    """Clear away what this user's killed writes have left in a folder."""
    for other in drafts_in(folder):
        with suppress(OSError):
            if other.is_of_user(own) and other.is_abandoned():
                other.discard()


def await_turn(own: Draft, target: Path) -> None:
    """Wait until no other write is putting its draft in place. The turn ends with the draft.

    Each writer raises its flag before it looks for another's. File locks would be simpler, but
    the file systems of clusters often lack them.
    """
    own.old.stat()  # fails if the draft was taken for abandoned, and so lacks its first files
    flag = f"turn-{zlib.crc32(os.fsencode(target.name.casefold())):x}"

    def has_turn(other: Draft) -> bool:
        try:
            return _age(other.root / flag) < _LONGEST_TURN_SECONDS and not other.is_abandoned()
        except OSError:
            return False

    while True:
        (own.root / flag).touch()
        if not any(
            has_turn(it) for it in drafts_in(target.parent) + drafts_in(target) if it != own
        ):
            return
        (own.root / flag).unlink()
        time.sleep(random.SystemRandom().uniform(0.01, 0.1))


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime
