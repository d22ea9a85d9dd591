"""Search loops that are written once, and run as Python or compiled."""
