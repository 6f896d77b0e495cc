"""The script that recomputes a report."""
