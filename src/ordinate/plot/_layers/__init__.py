"""What is drawn on a plane of an ordination."""
