"""One time limit covers all stages of a command, and thread counts follow the machine."""

import json
import os
import threading
from contextlib import contextmanager

import joblib
import pytest

import relagg
from relagg import CondorcetClustering, CondorcetProblem, OrdersProblem, load, solve
from relagg.analysis.clustering.bootstrap import bootstrap_clusters
from relagg.analysis.clustering.model_selection import choose_parameters
from relagg.core import clock
from relagg.core.deadline import Deadline, TimeBudget
from relagg.core.process.cpu import count_available_cores


@pytest.fixture
def fake_time(monkeypatch):
    """The seconds that every `Clock` reads. They pass only when a test sets them."""

    class FakeTime:
        now = 0.0

        def perf_counter(self):
            return self.now

    monkeypatch.setattr(clock, "time", fake := FakeTime())
    return fake


def test_time_budget_passes_unused_time_on_and_excludes_loading(fake_time):
    budget = TimeBudget(8)
    with budget.allocate_time(0.5) as seconds:
        fake_time.now += 2
        with clock.pause_clock():
            fake_time.now += 100
    assert (seconds, budget.remaining_seconds) == (4, 6)
    with budget.allocate_time():
        fake_time.now += 7
    assert budget.remaining_seconds == 0


def test_deadline_sets_the_stop_flag_that_kernels_poll():
    with Deadline(0.01) as deadline:
        run = deadline.create_run(CondorcetProblem(load("felines")), 0)
        for _ in range(3000):
            if run.stop[0]:
                break
            threading.Event().wait(0.01)
        assert run.stop[0] and deadline.should_stop()


def test_cluster_stages_stay_within_one_time_limit(run_cli, fake_time, monkeypatch):
    """Each stage is charged all that it is allocated, so the total reveals a double allocation."""
    original_allocate = TimeBudget.allocate_time
    allocations = []
    depth = 0

    @contextmanager
    def consume_allocation(budget, fraction=1.0):
        nonlocal depth
        with original_allocate(budget, fraction) as seconds:
            depth += 1
            yield seconds
            depth -= 1
            if depth == 0:
                allocations.append(seconds)
                fake_time.now += seconds

    monkeypatch.setattr(TimeBudget, "allocate_time", consume_allocation)
    run_cli("cluster felines:12 --clusters auto --bootstrap 2 --time-limit 800")
    assert allocations == [400, 300, 100]


def test_cluster_reports_each_stage_that_was_cut_short(run_cli, tmp_path):
    flags = "--clusters auto --bootstrap 5 --report page.html --time-limit 0 --json"
    output = run_cli(f"cluster felines {flags}")
    summary = json.loads(output.out)
    page = (tmp_path / "page.html").read_text()
    assert set(summary["cut_short"]) == {"choice", "solve", "bootstrap", "report"}
    assert (summary["replications"], summary["stability"], summary["noise"]) == (0, None, False)
    for phrase in ("cut the choice short", "at 0 of 5 replications", "other counts and thresh"):
        assert phrase in output.err and phrase in page


def test_rank_reports_each_stage_that_was_cut_short(run_cli, tmp_path):
    flags = "--bootstrap 5 --report page.html --time-limit 0 --json"
    output = run_cli(f"rank german_parties2009 --solver exact {flags}")
    summary = json.loads(output.out)
    page = (tmp_path / "page.html").read_text()
    assert summary["cut_short"] == ["uniqueness", "bootstrap"]
    assert (summary["replications"], summary["intervals"], summary["unique"]) == (0, None, None)
    for phrase in ("search for other optima", "at 0 of 5 replications"):
        assert phrase in output.err and phrase in page


def test_all_optima_distinguishes_the_time_limit_from_the_list_limit(run_cli):
    line = "cluster felines --clusters 4 --json --all-optima"
    assert "optima" in json.loads(run_cli(f"{line} --time-limit 0").out)["cut_short"]
    assert json.loads(run_cli(f"{line} 1").out)["cut_short"] == []


def test_orders_runs_the_named_solver_after_a_choice_that_was_cut_short(run_cli):
    line = "orders german_parties2009 --solver search --bootstrap 3 --time-limit 0 --json"
    summary = json.loads(run_cli(line).out)
    assert summary["solver"] == "search" and {"choice", "bootstrap"} <= set(summary["cut_short"])


def test_analyze_reports_the_completed_replications(run_cli):
    run_cli("simulate study2 --respondents 30 --states 2 --out s.csv")
    output = run_cli("analyze s.csv --covariates s_truth.csv --by state --time-limit 0").out
    assert "the k-orders test (0 of 1,000 replications)" in output
    assert "permutation test short, at 1 of 1,000" in output and "rejected" not in output


def test_truncated_bootstrap_equals_one_with_fewer_replications(fake_time):
    def advance_time():
        fake_time.now += 1

    ranking = solve(OrdersProblem(load("german_parties2009")))
    truncated = relagg.bootstrap_orders(ranking, 10**9, time_limit=5, on_replication=advance_time)
    assert 5 <= truncated.replications < truncated.requested_replications
    assert truncated.intervals == relagg.bootstrap_orders(ranking, truncated.replications).intervals
    partition = solve(CondorcetProblem(load("felines"), 4), "search")
    truncated = bootstrap_clusters(partition, 10**9, 0, None, 5, advance_time)
    assert truncated.stability == relagg.cluster_stability(partition, truncated.replications)


def test_choose_parameters_is_unchanged_by_a_limit_that_is_not_reached():
    problem = CondorcetProblem(load("felines"))
    expected = choose_parameters(problem, True, True)
    assert choose_parameters(problem, True, True, time_limit=1e6) == expected


def test_estimator_time_limit_covers_the_choice():
    fitted = CondorcetClustering("auto", time_limit=0).fit(load("felines"))
    assert fitted.result_.problem.choice.cut_short


@pytest.mark.parametrize(("n_jobs", "expected"), [(-1, 8), (-2, 7), (-20, 1), (3, 3)])
def test_n_jobs_follows_scikit_learn(n_jobs, expected, monkeypatch):
    thread_counts = []

    def record_threads(problem, solver, **options):
        thread_counts.append(options["threads"])
        return solve(problem, solver, **options)

    monkeypatch.setattr("relagg.estimators.base.count_available_cores", lambda: 8)
    monkeypatch.setattr("relagg.estimators.tables.solve", record_threads)
    CondorcetClustering(2, n_jobs=n_jobs).fit(load("felines:8"))
    assert thread_counts == [expected]


def test_count_available_cores_follows_affinity_and_container_quota(monkeypatch):
    monkeypatch.delenv("LOKY_MAX_CPU_COUNT", raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(6)), raising=False)
    for quota, expected in ((64, 6), (3, 3)):
        context = joblib.externals.loky.backend.context
        monkeypatch.setattr(context, "_cpu_count_cgroup", lambda _, quota=quota: quota)
        assert count_available_cores() == expected
