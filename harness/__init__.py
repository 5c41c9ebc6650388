"""Configure, run, store and evaluate a comparison of methods. Reports are rendered elsewhere."""
