"""The compiled loops of learning networks. They check nothing."""
