"""The two problems: their data, solutions, scoring and metrics."""
