"""Encoded tables as points in space, for the learners that measure or multiply."""
