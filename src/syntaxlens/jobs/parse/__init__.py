"""Trees for any text."""
