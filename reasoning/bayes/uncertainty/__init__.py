"""How far the rows that a network was fitted to pin its answers down."""
