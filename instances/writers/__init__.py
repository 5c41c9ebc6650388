"""Write problems and rows to files."""
