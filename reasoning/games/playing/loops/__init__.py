"""The search loops. Each runs as Python for a Python game, and compiled for a compiled one."""
