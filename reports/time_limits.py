"""Messages on the stages that a time limit ended, for the terminal and the page."""

from collections.abc import Iterator

INCOMPLETE_SWEEP = "The time limit cut short the report's other counts and thresholds."
INCOMPLETE_UNIQUENESS = "The time limit cut short the search for other optima."
INCOMPLETE_CONSENSUS = "The time limit cut short the search for the report's consensus order."


def describe_incomplete_bootstrap(completed_count: int, requested_count: int) -> Iterator[str]:
    if completed_count < requested_count:
        yield (
            f"The time limit cut the bootstrap short, at {completed_count:,} of "
            f"{requested_count:,} replications."
        )
