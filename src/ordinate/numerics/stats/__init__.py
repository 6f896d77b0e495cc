"""Permutations, and the statistics that are tested by them."""
