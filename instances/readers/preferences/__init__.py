"""A reader per layout of preferences, and the helpers that they share."""
