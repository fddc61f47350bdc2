"""Sentences from text that has no trees."""
