"""Load the data of a problem from a file, a data frame, a named instance or a simulator."""
