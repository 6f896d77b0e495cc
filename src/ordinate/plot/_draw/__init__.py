"""Drawing that knows nothing of ordination."""
