"""The compiled loops of reinforcement learning."""
