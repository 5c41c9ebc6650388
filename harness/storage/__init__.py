"""The results directory: its records, their keys, and migrations."""
