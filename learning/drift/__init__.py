"""Comparing new rows with a profile of those that a model was fitted to."""
