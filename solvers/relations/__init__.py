"""Exact methods for weak orders, partial orders and preorders."""
