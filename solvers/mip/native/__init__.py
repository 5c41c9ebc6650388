"""`build_model`: a formulation as a PuLP or CP-SAT object, which users extend and then solve."""
