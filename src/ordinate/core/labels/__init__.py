"""Ids and metadata: aligning by them, looking them up and querying them."""
