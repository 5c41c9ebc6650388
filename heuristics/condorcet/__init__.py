"""Heuristics for partitions: the α-Condorcet paper's methods, and `search`."""
