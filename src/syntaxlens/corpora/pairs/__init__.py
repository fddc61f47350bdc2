"""Minimal pairs of a good and a bad sentence, and tables of stimuli."""
