"""Loading, word pieces, batching, reading and masking heads, training."""
