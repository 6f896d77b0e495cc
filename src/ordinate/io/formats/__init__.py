"""The built-in formats, in the order in which they are asked whether a file is theirs."""

from __future__ import annotations

from ordinate.io.format import FORMATS, Format
from ordinate.io.formats import (
    anndata,
    biom,
    exported,
    long,
    mothur,
    newick,
    ordination_text,
    parquet,
    producers,
    qiime,
    r,
    table,
    tenx,
)
from ordinate.io.formats.anndata import h5mu

# Told by their first bytes, or by the parts that they hold.
_CONTAINERS = (
    biom.FORMAT,
    exported.FORMAT,
    newick.FORMAT,
    ordination_text.FORMAT,
    parquet.FORMAT,
    qiime.ARTIFACT,
    r.FORMAT,
    h5mu.FORMAT,
    anndata.FORMAT,
    tenx.FOLDER,
    tenx.HDF5,
)
# Rows and columns in text or a workbook: first by a fixed header, then by ever looser patterns.
_SHEETS = (
    *producers.FORMATS,
    mothur.FORMAT,
    mothur.PHYLIP,
    qiime.METADATA,
    long.FORMAT,
    producers.METABOANALYST,
    table.FORMAT,
)
BUILT_IN = _CONTAINERS + _SHEETS


def in_order() -> list[Format]:
    """Every format. Outside ones are asked before any text is taken for rows and columns."""
    return [*_CONTAINERS, *(it for it in FORMATS.values() if it not in BUILT_IN), *_SHEETS]
