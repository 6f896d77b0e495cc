"""Passes over a table, whether it is dense, sparse or on disk."""
