"""Exact methods, the registry of all methods, and `solve`."""
