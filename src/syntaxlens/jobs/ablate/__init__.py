"""Scoring a task with heads masked."""
