"""Local search, which keeps a state or a few and no path."""
