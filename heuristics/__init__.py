"""Heuristics: methods that return solutions without a bound on the optimum."""
