"""Where an experiment's state and results lie in its AnnData."""
