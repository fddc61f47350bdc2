"""Whole jobs: scan, parse, fit, finetune, compare, ablate, study."""
