"""One short file a method: look up, call the numerics, label, store."""
