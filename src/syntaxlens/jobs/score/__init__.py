"""A treebank's baselines, and anyone's trees against gold."""
