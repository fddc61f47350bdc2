"""The structural probe: a projection of hidden states in which distance is that in the tree."""
