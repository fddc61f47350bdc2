"""A study's results as one page, as files, for the terminal and for JSON."""
