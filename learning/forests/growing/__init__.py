"""The compiled growth of a forest's trees."""
