"""Zip archives. A member is copied under a name of ours, never to the path that it states."""

from __future__ import annotations

import zipfile

from ordinate.io.source import Source


def members(source: Source) -> list[str]:
    """The files in the archive, or none if the source is not one."""
    if not source.start.startswith(b"PK\x03\x04"):
        return []
    with source.reading_as("a zip archive"), zipfile.ZipFile(source.path) as archive:
        names = archive.namelist()
    return [name for name in names if not name.endswith("/") and not name.startswith("__MACOSX")]


def enter(source: Source, name: str) -> None:
    """Go on with one member in place of the archive."""
    with source.reading_as("a zip archive"), zipfile.ZipFile(source.path) as archive:
        source.require_memory(archive.getinfo(name).file_size)
        with archive.open(name) as member:
            source.unpack(member)
