"""Non-metric multidimensional scaling: the stress, and the search for its minimum."""
