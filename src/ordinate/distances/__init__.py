"""Named dissimilarities."""
