"""`relagg bench`."""

from argparse import Namespace

from relagg.cli.commands.report import write_and_print_report
from relagg.cli.progress import enable_compile_notice, show_progress
from relagg.cli.streams import print_note
from relagg.core.atomic_write import DeferredErrors
from relagg.reports.comparison.benchmark import run_suite

_RESUME_NOTE = "Finished runs are kept. The same command goes on from here."


def run_command(args: Namespace) -> None:
    enable_compile_notice()
    new_run_count: int | None = None  # It is known once the runs start.
    try:
        with show_progress("Running", has_bar=True) as update_progress:

            def report_progress(completed: int, total: int) -> None:
                nonlocal new_run_count
                new_run_count = total
                update_progress(f"{completed:,} of {total:,}", completed, total)

            def report_wait() -> None:
                print_note(f"Another run is using {args.out}. Waiting for it to end.")

            comparison = run_suite(
                args.suite,
                args.out,
                jobs=args.jobs,
                scheduler=args.scheduler,
                retry_failed=args.retry_failed,
                on_progress=report_progress,
                on_wait=report_wait,
            )
    except KeyboardInterrupt:
        print_note(_RESUME_NOTE)
        raise
    except OSError as error:
        if new_run_count is None:
            raise
        print_note(_RESUME_NOTE)
        # Report the runs that finished. Leaving the block raises `error`.
        with DeferredErrors() as errors:
            errors.add_error(error)
            write_and_print_report(args.out)
    else:
        print_note(f"{new_run_count:,} of the suite's {len(comparison.runs):,} runs were new.")
        write_and_print_report(args.out)
