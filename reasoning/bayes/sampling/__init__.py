"""Drawing rows from a network, and estimating posteriors with error bars."""
