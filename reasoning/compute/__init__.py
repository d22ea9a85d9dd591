"""Running numerical work: compilation, limits, threads and progress."""
