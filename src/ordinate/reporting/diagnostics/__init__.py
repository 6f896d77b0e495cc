"""The checks behind the report's findings."""
