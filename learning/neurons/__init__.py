"""Single neurons and multi-layer perceptrons."""
