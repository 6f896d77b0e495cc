"""What is recorded of each step and of its input, as it happens."""
