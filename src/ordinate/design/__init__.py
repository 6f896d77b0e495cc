"""The design of a study: its formula, its model and the permutations that it allows."""
