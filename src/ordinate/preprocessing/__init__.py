"""Named transforms, filters, rarefaction and aggregation."""
