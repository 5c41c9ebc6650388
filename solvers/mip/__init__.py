"""Integer programming formulations, and the general-purpose solvers that they are passed to."""
