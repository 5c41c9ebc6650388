"""Interfaces and utilities that all problems and methods share. No problem is imported here."""
