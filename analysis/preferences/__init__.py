"""Analyses of rankings and of their respondents."""
