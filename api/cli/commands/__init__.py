"""One module per command. Its `run_command(args)` returns the exit code, or `None` for 0."""
