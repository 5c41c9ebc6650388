"""Create the manifest of a results directory of format version 1, which had none."""

from pathlib import Path

from relagg.harness.evaluation.comparison import SuiteEvaluation, load_comparison
from relagg.harness.storage import store
from relagg.reports.output_directory import (
    MANIFEST_NAME,
    PAGE_NAMES,
    get_figure_paths,
    get_table_paths,
    write_manifest,
)


def migrate_manifest(results_directory: Path) -> None:
    """Track the files that version 1 wrote. This must happen before the plan is replaced."""
    if not (results_directory / store.PLAN_FILE_NAME).exists():
        return
    # Reading the plan also rejects a file of that name that relagg did not write.
    plan = store.read_plan(results_directory)
    if plan.version == 1 and not (results_directory / MANIFEST_NAME).exists():
        write_manifest(results_directory, _list_version_1_files(load_comparison(results_directory)))


def _list_version_1_files(comparison: SuiteEvaluation) -> list[str]:
    paths = [*PAGE_NAMES, "tables/runs.csv"]
    if any(run.has_failed or run.false_claim for run in comparison.all_runs):
        paths += get_table_paths("failures")
    for kind, runs in comparison.runs_by_kind.items():
        paths += get_table_paths(f"{kind}-ranking") + get_table_paths(f"{kind}-instances")
        paths += get_figure_paths(f"{kind}-profiles") + get_figure_paths(f"{kind}-times")
        if len({run.method for run in runs}) > 1:
            paths += get_table_paths(f"{kind}-differences")
        for number, figure in enumerate(comparison.plan.figures, 1):
            if any(figure.includes_instance(run.instance.factors) for run in runs):
                paths += get_figure_paths(f"{kind}-figure-{number}")
    return paths
