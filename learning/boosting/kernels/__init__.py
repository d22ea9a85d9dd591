"""The compiled loops of gradient boosting."""
