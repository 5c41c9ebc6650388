"""`relagg fetch`."""

import sys
from argparse import Namespace
from contextlib import redirect_stderr

from relagg.cli.streams import get_unescaped
from relagg.instances.datasets import census


def run_command(args: Namespace) -> None:
    # The download's progress bar needs its control characters.
    with redirect_stderr(get_unescaped(sys.stderr)):
        path = census.fetch_table(args.source or census.URL, show_progress=sys.stderr.isatty())
    print(f"The Census table is at {path}")
