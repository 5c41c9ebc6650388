"""The report on a preference study."""
