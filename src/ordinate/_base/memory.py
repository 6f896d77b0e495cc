"""Refusing work that cannot fit, before it starts."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import psutil

SETTING = "ORDINATE_MEMORY"
_ALWAYS_FITS = 2**26

_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")
# By the controller that /proc names, which is none in version 2: the files of the limit and the
# usage, and the prefix of the counts that include nested groups.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def require_memory(n_bytes: float, what: str, remedy: str) -> None:
    """Raise ``ValueError`` if ``what`` needs more memory than this process may take."""
    if n_bytes <= _ALWAYS_FITS and SETTING not in os.environ:
        return
    free, where = min(_allowances())
    if n_bytes > free:
        raise ValueError(
            f"{what} needs {n_bytes / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free "
            f"{where}. {remedy} To allow more, set {SETTING} to a number of GB."
        )


def require_dense(shape: tuple[int, int], dtype: Any) -> None:
    """The same for a table that is about to be made dense."""
    require_memory(
        np.dtype(dtype).itemsize * shape[0] * shape[1],
        f"A dense table of {shape[0]:,} x {shape[1]:,}",
        "Keep fewer features, with od.filter or od.most_variable.",
    )


def _allowances() -> Iterator[tuple[float, str]]:
    """The bytes that are free under each limit, and the limit's name."""
    if setting := os.environ.get(SETTING):
        if not re.fullmatch(r"\d*\.?\d+|inf", setting):
            raise ValueError(f"{SETTING} must be a number of GB or 'inf', not {setting!r}.")
        yield float(setting) * 1e9, f"by {SETTING}"
        return
    yield psutil.virtual_memory().available, "on this machine"
    if sys.platform == "linux":
        process = psutil.Process()
        address_space, _ = process.rlimit(psutil.RLIMIT_AS)
        if address_space != psutil.RLIM_INFINITY:
            yield max(address_space - process.memory_info().vms, 0), "under ulimit -v"
        for free in _free_in_cgroups():
            yield max(free, 0), "in this job or container"


def _free_in_cgroups() -> Iterator[int]:
    """What is left in each control group around this process. SLURM limits one further up."""
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller not in _CGROUP_FILES:
            continue
        limit, usage, prefix = _CGROUP_FILES[controller]
        own = PurePosixPath(path.lstrip("/"))
        for group in (_CGROUP_ROOT / controller / it for it in (own, *own.parents)):
            # A container sees only some of the groups, and one without a limit says "max".
            with suppress(OSError, ValueError):
                free = int((group / limit).read_text()) - int((group / usage).read_text())
                counts = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                cached = (counts.get(f"{prefix}{it}_file", 0) for it in ("active", "inactive"))
                yield free + sum(map(int, cached))  # the kernel drops cached files to make room
