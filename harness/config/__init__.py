"""Read and validate a suite."""
