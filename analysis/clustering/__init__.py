"""Analyses of a partition."""
