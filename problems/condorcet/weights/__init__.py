"""The coefficients of the Condorcet objective: one protocol, and a module per storage form."""
