"""Why a model gave its answers: Shapley values that add up to them, and reasons in words."""
