"""Equilibria, repeated play, voting and auctions."""
