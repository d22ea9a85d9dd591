"""Bayesian networks learned from tables."""
