"""What a benchmark is made of. Each ``bench_*.py`` beside this file lists its ``WORKLOADS``."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Workload:
    """One piece of work, done by Ordinate and by its fastest peer on the same input."""

    name: str
    make: Callable[[], Any]  # builds the seeded input; not timed
    ours: Callable[[Any], Any]
    peer: Callable[[Any], Any] | None = None  # may return Timed, to leave out its own start-up
    peer_name: str = ""
    accuracy: Callable[[Any, Any], str] | None = None  # of our answer and the peer's, in words
    goal: float = 2.0  # the peer's time over ours
    tier: str = "goal"  # "goal": the headline rows; "sweep": other shapes; "scale": the largest


@dataclass(frozen=True)
class Timed:
    answer: Any
    seconds: float


class PeerMissing(Exception):
    pass


def in_r(code, *, setup="", repeats=1, **inputs):
    """Time R code, best of ``repeats``. Its value comes back through JSON.

    Arrays arrive as matrices and DataFrames as data frames, under their keyword names.
    """
    rscript = shutil.which(os.environ.get("RSCRIPT", "Rscript"))
    if rscript is None:
        raise PeerMissing("Rscript is not on PATH")
    with tempfile.TemporaryDirectory() as folder:
        lines = ["suppressMessages(library(vegan))", "set.seed(1)"]
        for name, value in inputs.items():
            path = Path(folder) / name
            if isinstance(value, np.ndarray):
                value.astype(np.float64).ravel(order="F").tofile(path)
                lines.append(f"{name} <- matrix(readBin('{name}', 0, {value.size}), {len(value)})")
            else:
                value.to_csv(path, index=False)
                lines.append(f"{name} <- read.csv('{name}', stringsAsFactors = TRUE)")
        lines += [
            setup,
            f"best <- Inf; for (i in seq_len({repeats})) {{ start <- Sys.time()",
            f"answer <- {{ {code} }}",
            "best <- min(best, as.numeric(Sys.time() - start, units = 'secs')) }",
            "jsonlite::write_json(list(answer = answer, seconds = best), 'out.json',"
            " digits = NA, auto_unbox = TRUE)",
        ]
        (Path(folder) / "run.R").write_text("\n".join(lines))
        subprocess.run([rscript, "run.R"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        return Timed(**json.loads((Path(folder) / "out.json").read_text()))


def relative_error(ours, theirs):
    """The usual ``accuracy``: the largest difference, relative to the peer's largest value."""
    ours, theirs = np.asarray(ours, dtype=float), np.asarray(theirs, dtype=float)
    return f"within {np.abs(ours - theirs).max() / np.abs(theirs).max():.0e}"


def community(n_samples, n_species, *, width=0.25, gradients=2, depth=30, seed=0):
    """Counts of species with Gaussian niches. Narrow niches give many zeros and tied distances."""
    rng = np.random.default_rng(seed)
    sites, optima = rng.random((n_samples, gradients)), rng.random((n_species, gradients))
    squared = (sites**2).sum(1)[:, None] + (optima**2).sum(1) - 2 * sites @ optima.T
    abundance = depth * rng.lognormal(-1.5, 1, n_species)
    counts = rng.poisson(abundance * np.exp(-squared / (2 * width**2))).astype(np.float64)
    counts[np.arange(n_samples), squared.argmin(axis=1)] += 1  # no sample is empty
    return counts
