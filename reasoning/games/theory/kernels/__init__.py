"""The compiled loops of game theory."""
