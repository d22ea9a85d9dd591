"""Exact nearest neighbours, and the nearest class mean."""
