"""Scoring a task or minimal pairs with heads masked, and sentences with edges cut."""
