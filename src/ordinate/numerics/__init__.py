"""Arrays in, arrays out. Every compiled kernel is here."""
