"""Dissimilarities between every pair of rows."""
