"""The CBC back end.

The status and the bound are read from CBC's own files, because PuLP's status can be "Optimal"
after a time limit.
"""

import math
import re

import pulp

from relagg.core.errors import Unsupported
from relagg.solvers.mip.backends.options import (
    PULP_GAP_OPTIONS,
    check_pulp_options,
    compute_gap_allowance,
    make_value_error,
)
from relagg.solvers.mip.backends.pulp_model import translate_job
from relagg.solvers.mip.job import BackendJob, BackendOptions, make_unbounded_error

_INTEGER_OPTIONS = ("presolve", "cuts", "strong", "threads", "maxNodes", "randomSeed")
# Any other option, such as a cutoff in `options`, could invalidate CBC's bound and status.
_TRUSTED_OPTIONS = {*PULP_GAP_OPTIONS, *_INTEGER_OPTIONS, "path"}
# The log's line after the root's cuts, in CBC 2.10 and in later versions.
_ROOT_BOUND_PATTERN = r"(?:changed objective from \S+ to|cuts, obj \S+ →) (-?\d\S*) in \d+ passes"


def check_installed(path: str | None = None) -> None:
    if not pulp.COIN_CMD(path=path).available():
        raise Unsupported("CBC is not installed. Install relagg with its 'cbc' extra: relagg[cbc].")


def check_options(options: BackendOptions) -> None:
    check_pulp_options("CBC", options, pulp.COIN_CMD)
    for name in _INTEGER_OPTIONS:
        if not isinstance(options.get(name, 0), int):
            raise make_value_error("CBC", name, options[name])
    if not isinstance(options.get("options", []), list):
        raise make_value_error("CBC", "options", options["options"])


def solve_with_cbc(job: BackendJob) -> None:
    check_installed(job.options.get("path"))
    pulp_model = translate_job(job)
    log_path = job.directory / "cbc.log"
    # CBC writes its solution only when it exits, so its limit is earlier than the deadline.
    time_limit = max(0.01, job.remaining_seconds - job.elapsed_seconds / 2)
    options = {"gapRel": 0, "gapAbs": 0, **job.options}
    options["options"] = [f"randomCbcSeed {1 + job.seed % 2**30}", *options.get("options", [])]
    solver = pulp.COIN_CMD(
        msg=False,
        timeLimit=None if time_limit == math.inf else time_limit,
        warmStart=job.initial_values is not None,
        logPath=str(log_path),
        **options,
    )
    solver.tmpDir = str(job.directory)
    solver.delete_tmp_files = lambda *_: None  # type: ignore[method-assign]
    job.report_built()
    start_seconds = job.elapsed_seconds
    pulp_model.problem.solve(solver)
    solution_text = next(job.directory.glob("*.sol")).read_text()
    # After its time limit, CBC can wrongly report infeasibility or optimality.
    status = solution_text[:20] if job.elapsed_seconds - start_seconds < time_limit else ""
    if status.startswith("Unbounded"):
        raise make_unbounded_error()
    cost = job.report_solution(pulp_model.get_values())
    log_text = log_path.read_text(errors="replace")
    node_count = 0
    if match := re.search(r"Enumerated nodes:\s+(\d+)", log_text):
        node_count = int(match[1])
        job.report_statistic("node_count", node_count)
    if not _TRUSTED_OPTIONS.issuperset(job.options):
        return

    def read_bound(pattern: str) -> float:
        if not (match := re.search(pattern, log_text)):
            return -math.inf
        logged_bound = float(match[1])  # The log rounds it, so a margin is subtracted.
        return pulp_model.cost_unit * (logged_bound - 1e-3 - 1e-5 * abs(logged_bound))

    if cost is not None and status.startswith("Optimal"):
        bound = cost - compute_gap_allowance(job.options, cost, pulp_model.cost_unit)
    elif job.initial_values is None and status.startswith(("Infeasible", "Integer infeasible")):
        job.report_infeasible()
        return
    else:
        bound = read_bound(r"Lower bound:\s+(-?\d+\.?\d*)\s")
    if node_count:
        job.report_root_bound(min(bound, read_bound(_ROOT_BOUND_PATTERN)))
    elif status.startswith("Optimal"):
        job.report_root_bound(bound)
    job.report_bound(bound)
