"""Recipes: their file, the strategies that fit them, and those that ship."""
