"""`relagg assign`."""

import json
from argparse import Namespace
from collections.abc import Sequence

import numpy as np

from relagg.analysis.assignment import Assignment, read_and_assign
from relagg.cli.arguments import build_read_options
from relagg.cli.output_paths import check_no_overwrite, check_writable
from relagg.cli.printing import (
    MAX_PRINTED_CLUSTERS,
    MAX_PRINTED_MEMBERS,
    print_wrapped,
)
from relagg.cli.progress import enable_compile_notice
from relagg.cli.streams import print_note
from relagg.core.atomic_write import DeferredErrors
from relagg.core.result import Result
from relagg.core.text import format_count
from relagg.instances.writers.result_columns import build_assignment_columns, get_separator
from relagg.instances.writers.tabular import check_suffix, write_columns


def run_command(args: Namespace) -> None:
    enable_compile_notice()
    if args.out is not None:
        check_writable(args.out)
        check_suffix(args.out)
    check_no_overwrite(args, args.input, args.result)
    result = Result.load(args.result)
    assignment, loaded = read_and_assign(result, args.input, build_read_options(args))
    for note in assignment.notes:
        print_note(note)
    with DeferredErrors() as errors:
        if args.out is not None:
            columns = build_assignment_columns(loaded, assignment.labels, assignment.clear)
            with errors.capture_error():
                write_columns(args.out, columns, get_separator(loaded))
                print_note(f"Wrote {args.out}")
        if args.json:
            summary = {"labels": assignment.labels.tolist(), "clear": assignment.clear.tolist()}
            print(json.dumps(summary))
        else:
            has_orders = result.kind == "orders" or bool(result.orders)
            _print_assignment(assignment, loaded.content.rows, has_orders)


def _print_assignment(
    assignment: Assignment, row_names: Sequence[str] | None, has_orders: bool
) -> None:
    cluster_noun, member_noun = ("Order", "respondent") if has_orders else ("Cluster", "row")
    used_labels = np.unique(assignment.labels)
    for label in used_labels[:MAX_PRINTED_CLUSTERS]:
        members = np.flatnonzero(assignment.labels == label).tolist()
        names = ", ".join(
            row_names[i] if row_names else f"{member_noun} {i + 1}"
            for i in members[:MAX_PRINTED_MEMBERS]
        )
        if len(members) > MAX_PRINTED_MEMBERS:
            names += f" and {len(members) - MAX_PRINTED_MEMBERS:,} more"
        print(f"{cluster_noun} {label}: {format_count(len(members), f'new {member_noun}')}")
        print_wrapped(names, is_indented=True)
    if len(used_labels) > MAX_PRINTED_CLUSTERS:
        print(f"and {len(used_labels) - MAX_PRINTED_CLUSTERS:,} more clusters")
    if unclear_count := int((~assignment.clear).sum()):
        reason = "equally near to several"
        if not has_orders:
            reason += " clusters, or attracted by none"
        print(f"Not clear, being {reason}: {unclear_count:,}.")
