"""From whatever holds a table in memory to an AnnData that is aligned by id."""
