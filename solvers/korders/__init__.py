"""Exact methods for several linear orders."""
