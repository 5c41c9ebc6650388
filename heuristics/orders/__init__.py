"""Heuristics for orders: the k-orders paper's methods, and `search`."""
