"""The report on a network that was made from a table."""
