"""Covariates, permutation tests, and the number and stability of axes."""
