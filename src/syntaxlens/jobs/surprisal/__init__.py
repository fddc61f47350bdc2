"""Each word's surprisal, as a table with the user's own columns."""
