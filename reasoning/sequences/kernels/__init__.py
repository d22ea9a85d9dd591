"""The compiled loops of chains and hidden Markov models."""
