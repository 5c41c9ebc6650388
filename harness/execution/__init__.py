"""Run a suite's tasks in worker processes."""
