"""Condorcet clustering: partitions of a table's rows, or of a signed graph."""
