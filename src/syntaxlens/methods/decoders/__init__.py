"""From scores to trees, without torch."""
