"""Weak orders, partial orders and preorders."""
