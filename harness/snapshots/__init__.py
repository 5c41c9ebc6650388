"""Capture the functions and problems of a suite that is written in Python."""
