"""Compare the stored runs: gaps, rankings and significance tests."""
