"""Labelled texts to fine-tune on."""
