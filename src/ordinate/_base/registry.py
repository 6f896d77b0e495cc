"""Records by name: the built-in ones, and those that outside code adds."""

from __future__ import annotations

import pkgutil
from collections.abc import Iterator, Mapping
from functools import cached_property
from importlib.metadata import entry_points
from typing import Protocol, TypeVar

from ordinate._base.messages import unknown


class Named(Protocol):
    @property
    def name(self) -> str: ...


Record = TypeVar("Record", bound=Named)


class Registry(Mapping[str, Record]):
    """The records of one ``kind``, such as ``"method"``.

    ``built_in`` is the path of a tuple of records. It is imported on first use, so any layer can
    ask a registry that a higher one fills. Installed packages add theirs as entry points in the
    group ``ordinate.<kind>s``, which are looked for only if the built-in ones do not suffice.
    """

    def __init__(self, kind: str, built_in: str) -> None:
        self.kind, self._built_in = kind, built_in

    def add(self, record: Record) -> None:
        """Register a record. Its name must be free, since stored results refer to it by name."""
        if record.name in self._records:
            raise ValueError(f"There is already a {self.kind} {record.name!r}. Use another name.")
        self._records[record.name] = record

    def remove(self, name: str) -> None:
        del self._records[name]

    def __getitem__(self, name: str) -> Record:
        if name in self._records:
            return self._records[name]
        if name in self._installed:
            return self._installed[name]
        raise unknown(self.kind, name, self)

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*self._records, *self._installed]))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    @cached_property
    def _records(self) -> dict[str, Record]:
        return {record.name: record for record in pkgutil.resolve_name(self._built_in)}

    @cached_property
    def _installed(self) -> dict[str, Record]:
        records = (point.load() for point in entry_points(group=f"ordinate.{self.kind}s"))
        return {record.name: record for record in records}
