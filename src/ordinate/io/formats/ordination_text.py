"""The ordination.txt of scikit-bio, which a QIIME 2 PCoA holds and exports."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd
from anndata import AnnData

from ordinate.core.ingest.coordinates import CONSTRAINED, Coordinates
from ordinate.core.labels.ids import as_ids
from ordinate.io.format import Content, Format
from ordinate.io.input_file import InputFile
from ordinate.io.tabular.text import convert_to_utf8


def read_coordinates(source: InputFile) -> Coordinates:
    """The samples' scores, with the eigenvalues and shares. The file does not name its method."""
    if not convert_to_utf8(source):
        raise source.error("There are bytes here that are not text. The file is damaged.")
    with source.path.open(encoding="utf-8") as file:
        lines = (line.rstrip("\r\n").split("\t") for line in file if line.strip())
        eigenvalues, shares, _, scores, _, constraints = (
            _section(source, lines, title)
            for title in (
                "Eigvals",
                "Proportion explained",
                "Species",
                "Site",
                "Biplot",
                "Site constraints",
            )
        )
    if len(constraints):
        raise source.error(CONSTRAINED)
    if not np.isfinite(scores.to_numpy()).any():
        raise source.error("It holds no coordinates of samples.")
    first_rows = (it.to_numpy()[0] if len(it) else None for it in (eigenvalues, shares))
    return Coordinates(scores, "", "another program", *first_rows)


def as_content(name: str, coordinates: Coordinates) -> Content:
    """An experiment of the samples, with no features."""
    samples = pd.DataFrame(index=as_ids(coordinates.scores.index, "sample"))
    return Content(AnnData(obs=samples), rows="samples", coordinates={name: coordinates})


def _section(source: InputFile, lines: Iterator[list[str]], title: str) -> pd.DataFrame:
    """A title and its sizes, then one row of numbers, or a matrix whose rows may have ids."""
    found, *sizes = next(lines, [""])
    if found != title or not sizes or not all(map(str.isdigit, sizes)):
        raise source.error(f"The section {title!r} is missing. The file may have been cut short.")
    n_columns = int(sizes[-1])
    n_rows = int(sizes[0]) if len(sizes) > 1 else min(n_columns, 1)
    n_labels = int(len(sizes) > 1 and title != "Biplot")
    ids, rows = [], []
    for _ in range(n_rows):
        if len(cells := next(lines, [])) != n_labels + n_columns:
            raise source.error(f"The section {title!r} lacks numbers. The file may be cut short.")
        ids.append(cells[0])
        rows.append(np.array(cells[n_labels:], np.float64))
    return pd.DataFrame(np.array(rows), ids)


FORMAT = Format(
    name="ordination_text",
    title="scikit-bio ordination",
    recognises=lambda source: source.start.startswith(b"Eigvals\t"),
    read=lambda source: as_content("ordination", read_coordinates(source)),
    read_coordinates=read_coordinates,
)
