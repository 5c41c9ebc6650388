"""Heuristics for weak orders, partial orders and preorders."""
