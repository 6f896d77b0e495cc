"""Making new experiments from the samples of others."""
