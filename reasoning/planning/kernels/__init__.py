"""The compiled part of forward search."""
