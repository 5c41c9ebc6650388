"""Proofs that can be checked without trusting the solvers."""
