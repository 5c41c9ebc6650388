"""The report on a partition."""
