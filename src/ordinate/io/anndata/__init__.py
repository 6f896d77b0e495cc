"""AnnData's own formats, ``.h5ad`` and ``.zarr``."""
