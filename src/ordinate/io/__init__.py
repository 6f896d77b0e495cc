"""Files to experiments and back."""
