"""Files that are downloaded on first use, checked by hash and kept."""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from ordinate.io import atomic
from ordinate.io.input_file import sha256

SETTING = "ORDINATE_DATA"
HOST = "https://raw.githubusercontent.com"
_PATIENCE_SECONDS = 30


@dataclass(frozen=True)
class Remote:
    """A file at a fixed commit. ``digest`` is its sha256, or ``git:`` and its Git blob id."""

    folder: str
    name: str
    digest: str

    @property
    def url(self) -> str:
        return f"{HOST}/{self.folder}/{self.name}"

    def is_at(self, path: Path) -> bool:
        """Whether this very file lies there."""
        if not path.is_file():
            return False
        if not self.digest.startswith("git:"):
            return self.digest == sha256(path)
        blob = b"blob %d\0" % path.stat().st_size + path.read_bytes()
        return self.digest == f"git:{hashlib.sha1(blob).hexdigest()}"


def fetch(remote: Remote) -> Path:
    """The file's path. If it is there already, the folder may be read-only."""
    import pooch

    folder = Path(os.environ.get(SETTING) or pooch.os_cache("ordinate")).expanduser()
    path = folder / remote.name
    if remote.is_at(path):
        return path
    state = "is damaged" if path.exists() else "is not there yet"
    try:
        with atomic.replacing(path) as download:
            pooch.HTTPDownloader(timeout=_PATIENCE_SECONDS)(remote.url, str(download), None)
            if not remote.is_at(download):
                raise ValueError(
                    f"The download of {remote.url} does not have the expected hash, and was "
                    "discarded. Try again; a proxy or a login page may have answered in its place."
                )
    except OSError as error:
        raise OSError(
            f"{path} {state}, and could not be downloaded from {remote.url}. Save that file there "
            f"yourself, or set {SETTING} to a folder that holds it or can be written to. ({error})"
        ) from None
    return path
