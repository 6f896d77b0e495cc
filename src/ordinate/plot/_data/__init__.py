"""From a plot's options to the numbers that it draws."""
