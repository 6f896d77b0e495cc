"""What 10x Genomics' two layouts share."""

from __future__ import annotations

import pandas as pd

from ordinate._base.messages import listing, warn
from ordinate._base.typing import Matrix
from ordinate.core.ingest.tables import RawTable
from ordinate.io.formats import Content
from ordinate.io.input_file import InputFile


def content(
    source: InputFile, counts: Matrix, features: pd.DataFrame, barcodes: pd.Index
) -> Content:
    """Features x barcodes. Features go by id, since their symbols repeat."""
    if counts.shape != (len(features), len(barcodes)):
        raise source.error(
            f"The matrix is {counts.shape[0]:,} x {counts.shape[1]:,}, but there are "
            f"{len(features):,} features and {len(barcodes):,} barcodes. A part may be cut short."
        )
    if "feature_type" in features and features["feature_type"].nunique() > 1:
        warn(
            f"{source.name} mixes {listing(features['feature_type'].unique())}. To analyse one "
            "kind, use exp.subset(features=\"feature_type == '...'\")."
        )
    return Content({"counts": RawTable(counts, features, pd.DataFrame(index=barcodes))}, "features")
