"""Sums of two-way trees, which forests and boosted models both are."""
