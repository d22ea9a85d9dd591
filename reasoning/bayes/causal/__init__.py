"""Causal effects: whether a graph identifies one, and its estimate from tables or from rows.

`effects` has the question and chooses the route. `identification` and `orientations` work on the
graph alone, and `standardisation` and `overlap` on the rows that `selection` gives them.
"""
