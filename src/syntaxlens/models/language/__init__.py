"""A network with its language-model head: the log-probabilities of sentences, under edits."""
