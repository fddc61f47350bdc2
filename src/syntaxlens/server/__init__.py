"""The explorer: a local web app."""
