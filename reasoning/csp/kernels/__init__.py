"""The compiled core. It sees places in domains and whole numbers, and never a label."""
