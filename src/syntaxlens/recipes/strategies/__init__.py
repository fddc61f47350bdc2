"""One file for each way of fitting a recipe."""
