"""Values with error bounds, on arrays alone."""
