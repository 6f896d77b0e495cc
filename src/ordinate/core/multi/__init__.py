"""Several experiments over the same samples."""
