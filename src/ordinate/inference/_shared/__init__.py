"""What several tests share. Each test has a file of its own, one folder up."""
