"""What a table does not state, and has to be told from its names and values."""
