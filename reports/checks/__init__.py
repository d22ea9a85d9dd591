"""Our answers beside those of scikit-learn and pgmpy."""
