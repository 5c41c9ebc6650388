"""Exact methods for one linear order."""
