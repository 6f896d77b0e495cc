"""One HTML page from an experiment."""
