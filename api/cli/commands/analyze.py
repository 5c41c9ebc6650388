"""`relagg analyze`."""

from argparse import Namespace

from relagg.analysis.preferences.covariates import (
    analyze_groups,
    find_covariates_file,
    split_by_covariate,
)
from relagg.analysis.preferences.study import count_study_replications
from relagg.cli.arguments import (
    build_orders_problem,
    check_sample_size_known,
    parse_order_count,
    read_input,
)
from relagg.cli.printing import print_findings
from relagg.cli.progress import enable_compile_notice, show_bootstrap_progress
from relagg.core.deadline import TimeBudget
from relagg.problems.orders.problem import OrdersProblem
from relagg.reports.comparison.benchmark import prepare_output_directory
from relagg.reports.study.report import build_study_report


def run_command(args: Namespace) -> None:
    enable_compile_notice()
    order_count = parse_order_count(args.clusters)
    loaded = read_input(args, "orders")
    is_single_page = args.out.suffix.lower() in (".html", ".htm")
    if is_single_page:
        args.out.parent.mkdir(parents=True, exist_ok=True)
    else:
        args.out.mkdir(parents=True, exist_ok=True)
        prepare_output_directory(args.out)

    # `auto` may choose several orders, so data that allows only one is rejected at once.
    problem = build_orders_problem(args, loaded, order_count or 2).with_clusters(1)
    check_sample_size_known(problem)
    groups: dict[str, OrdersProblem | None] = {"all": problem}
    if args.by is not None:
        covariates = args.covariates or find_covariates_file(loaded.path)
        groups = split_by_covariate(problem, args.by, covariates)

    budget = TimeBudget(args.time_limit)
    replication_count = len(groups) * count_study_replications(args.replications)
    with show_bootstrap_progress(replication_count) as on_replication:
        studies = analyze_groups(
            groups,
            order_count,
            budget,
            selection=args.selection,
            replications=args.replications,
            seed=args.seed,
            threads=args.threads,
            on_replication=on_replication,
        )
    document = build_study_report(args.input, studies, budget.remaining_seconds)
    try:
        if is_single_page:
            page_path = args.out
            document.write_page(page_path)
        else:
            page_path = document.write_directory(args.out)
    finally:
        print_findings(document.findings)
    print(f"The report is {page_path}")
