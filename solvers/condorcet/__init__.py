"""Exact methods and bounds for partitions."""
