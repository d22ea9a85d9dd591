"""The compiled loops of the regressions."""
