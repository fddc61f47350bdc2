"""Trees against gold: counts, metrics, baselines and the bootstrap."""
