"""Attention matrices in, trees out."""
