"""Arguments in, library calls, files out."""
