"""The named transforms."""
