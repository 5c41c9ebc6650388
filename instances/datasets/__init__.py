"""Named instances, their best known values, and simulators."""
