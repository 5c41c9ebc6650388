"""End-to-end times of commands and estimators, and the accuracy of selection and intervals."""

import inspect
import os
import runpy
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from functools import partial
from itertools import product
from pathlib import Path
from statistics import fmean
from string import ascii_lowercase
from types import SimpleNamespace

import numpy as np
import polars as pl
from generators import generate_census_table
from measure import run_parts, time_call

from relagg import (
    CondorcetClustering,
    CondorcetProblem,
    KModes,
    KOrders,
    OrdersProblem,
    Run,
    choose_orders,
    load,
    run_suite,
    solve,
)
from relagg.analysis.preferences.bootstrap import bootstrap_orders
from relagg.harness.config.load import load_suite
from relagg.harness.execution.runner import execute_suite
from relagg.harness.storage.store import read_records
from relagg.instances.datasets import census

_TEMPORARY_DIRECTORY = tempfile.TemporaryDirectory()
WORKING_DIRECTORY = Path(_TEMPORARY_DIRECTORY.name)


def time_command(arguments: str, environment: Mapping[str, str] | None = None) -> None:
    """Print the wall time and the peak memory of `relagg` with `arguments`, in a new process."""
    start_time = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "relagg", *arguments.split()],
        cwd=WORKING_DIRECTORY,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={**os.environ, **(environment or {})},
    )
    _, wait_status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start_time
    assert wait_status == 0, f"relagg {arguments} ended with the wait status {wait_status}."
    print(f"relagg {arguments}: {seconds:.2f} s, {usage.ru_maxrss / 2**20:.2f} GiB")


def write_census_file() -> Path:
    """Write a CSV file of the size and layout of the full Census data, and return its path."""
    table = generate_census_table(census.ROW_COUNT)
    columns = {"caseid": np.arange(census.ROW_COUNT) + 10_000}
    for name, codes, categories in zip(table.columns, table.codes.T, table.categories, strict=True):
        columns[name] = np.array(categories).astype(np.int16)[codes]
    path = WORKING_DIRECTORY / "census.csv"
    pl.DataFrame(columns).write_csv(path)
    return path


def load_population_samplers() -> SimpleNamespace:
    """Return the names in tests/support/populations.py, which is not on the import path."""
    path = Path(__file__).parents[1] / "tests" / "support" / "populations.py"
    return SimpleNamespace(**runpy.run_path(str(path)))


def measure_commands() -> None:
    felines_command = "cluster felines --clusters 4"
    time_command(felines_command, {"NUMBA_CACHE_DIR": str(WORKING_DIRECTORY / "empty cache")})
    for arguments in [
        "--help",
        *[felines_command] * 3,
        "rank german_parties2009",
        "orders german_parties2009 --clusters 4",
        "cluster mushroom",
        "cluster adult --clusters 8",
        "cluster adult",
        "cluster planted:rows=5000,columns=68 --clusters 8 --solver agglomerative",
        "rank 00046-00000003.soc",
        "orders 00001-00000003.soi --clusters 5 --unranked uncompared",
        "orders 00001-00000003.soi --unranked uncompared",
        "simulate study3 --error 0.3",
        "analyze study3.csv --design study3_design.csv",
        "analyze cems_choice",
    ]:
        time_command(arguments)


def measure_large_commands() -> None:
    path = write_census_file()
    time_command(f"cluster {path.name} --clusters 8 --json")
    time_command(f"cluster {path.name} --clusters 8 --threshold 2/3 --out labelled.csv")


def measure_reading() -> None:
    rng = np.random.default_rng(0)
    row_count = 1_000_000
    names = np.array([f"model-{j}" for j in range(100)])
    a = rng.integers(100, size=row_count)
    b = (a + rng.integers(1, 100, row_count)) % 100
    verdicts = np.array(["model_a", "model_b", "tie"])[rng.integers(3, size=row_count)]
    layouts = {
        "winners and losers": {"winner": names[a], "loser": names[b]},
        "arena battles, with judges and ids": {
            "battle": np.arange(row_count),
            "judge": rng.integers(5000, size=row_count),
            "model_a": names[a],
            "model_b": names[b],
            "winner": verdicts,
        },
    }
    path = WORKING_DIRECTORY / "comparisons.csv"
    for title, columns in layouts.items():
        pl.DataFrame(columns).write_csv(path)
        seconds, _ = time_call(partial(load, path), 3)
        print(f"A million {title}: {seconds:.2f} s")
    seconds, _ = time_call(partial(load, write_census_file()), 3)
    print(f"The Census-sized file: {seconds:.2f} s")


def measure_estimators() -> None:
    preferences = load("study1:respondents=1000000,error=0.2")
    signs = preferences.wins - preferences.losses
    codes = load("planted:rows=500000,columns=68").codes
    for estimator, rows in [
        (KOrders(10), signs),
        (CondorcetClustering(4), codes),
        (KModes(4), codes),
    ]:
        estimator.fit(rows[:6000]).predict(rows[:1])  # This warm-up loads the kernels.
        fit_seconds, _ = time_call(partial(estimator.fit, rows))
        predict_seconds, _ = time_call(partial(estimator.predict, rows))
        print(
            f"{estimator} on {rows.shape}: fit {fit_seconds:.2f} s, predict {predict_seconds:.2f} s"
        )


def time_harness_overhead(repetitions: int) -> float:
    """Return the wall time of a suite of `repetitions` runs, minus the time of the runs."""
    path = WORKING_DIRECTORY / "suite.toml"
    path.write_text(
        f'methods = ["agglomerative"]\nrepetitions = {repetitions}\n'
        'instances = [{ source = "felines", clusters = 4 }]'
    )
    output_directory = Path(tempfile.mkdtemp(dir=WORKING_DIRECTORY))
    wall_seconds, _ = time_call(lambda: execute_suite(load_suite(path), output_directory))
    return wall_seconds - sum(record.seconds for record in read_records(output_directory).values())


def measure_harness() -> None:
    extra_run_count = 2000
    time_harness_overhead(1)  # This warm-up does the imports.
    fixed_seconds = time_harness_overhead(1)
    extra_seconds = time_harness_overhead(1 + extra_run_count) - fixed_seconds
    print(f"The harness costs {1000 * extra_seconds / extra_run_count:.2f} ms a run")


def assign_cyclically(problem: CondorcetProblem, run: Run) -> np.ndarray:
    return np.arange(problem.size) % problem.min_clusters


def measure_suite_cpu_seconds(suite: Path | dict[str, object]) -> float:
    """Return the CPU time of `run_suite` and of its worker process."""
    start_seconds = sum(os.times()[:4])
    comparison = run_suite(suite)
    seconds = sum(os.times()[:4]) - start_seconds
    assert (comparison.runs["outcome"] == "finished").all()
    return seconds


def measure_scripting() -> None:
    """Compare a function and a problem with the same two as the files of `relagg bench`.

    The command's report is left out, so its side is `run_suite` on the suite file.
    """
    source = "import numpy as np\n" + inspect.getsource(assign_cyclically)
    (WORKING_DIRECTORY / "cyclic.py").write_text(source)
    data_path = WORKING_DIRECTORY / "table.csv"
    suite_path = WORKING_DIRECTORY / "files.toml"
    for row_count, run_count in [(30, 1000), (200_000, 30)]:
        codes = load(f"planted:rows={row_count},columns=20").codes
        pl.DataFrame(np.array(list(ascii_lowercase))[codes]).write_csv(data_path)
        suite_path.write_text(
            f'methods = "cyclic:assign_cyclically"\nrepetitions = {run_count}\n'
            'instances = { source = "table.csv", clusters = 4 }'
        )
        suite = {
            "methods": assign_cyclically,
            "repetitions": run_count,
            "instances": CondorcetProblem(load(data_path), 4),
        }
        samples = [list(map(measure_suite_cpu_seconds, (suite, suite_path))) for _ in range(3)]
        object_seconds, file_seconds = np.median(samples, axis=0) / run_count
        print(
            f"{run_count:,} runs on {row_count:,} rows: run_suite {1000 * object_seconds:.2f} ms "
            f"of CPU a run, bench {1000 * file_seconds:.2f} ms, "
            f"ratio {object_seconds / file_seconds:.2f}"
        )


def measure_selection() -> None:
    """Print how well `choose_orders` recovers Study 3's states, and a population's count."""
    for state_count, error in product((10, 50), (0.05, 0.3)):
        sources = (
            f"study3:states={state_count},error={error},seed={seed}" for seed in range(1000, 1100)
        )
        results = [choose_orders(OrdersProblem(load(source), 100)) for source in sources]
        recall = fmean(result.metrics["recall"] for result in results)
        precision = fmean(result.metrics["precision"] for result in results)
        print(
            f"{state_count} states, error {error}: recall {recall:.3f}, precision {precision:.3f}, "
            f"F1 {2 * recall * precision / (recall + precision):.3f}, "
            f"{fmean(len(result.orders) for result in results):.1f} states, "
            f"{fmean(result.seconds for result in results):.2f} s"
        )
    populations = load_population_samplers()
    seeds = range(100, 120)
    for name, sampler, true_count in [
        ("uniform", populations.sample_uniform, 1),
        ("mallows", populations.sample_mallows, 1),
        ("plackett_luce", populations.sample_plackett_luce, 1),
        ("thurstone", populations.sample_thurstone, 1),
        ("planted", populations.sample_mixture, 3),
    ]:
        for option_count, respondent_count in product((6, 10, 15), (200, 1000)):
            correct_count = 0
            for seed in seeds:
                sample = sampler(np.random.default_rng(seed), respondent_count, option_count)
                choice = choose_orders(populations.build_problem(sample))
                correct_count += choice.count == true_count
            print(
                f"{name}, {option_count} options, {respondent_count} respondents: "
                f"{true_count} on {correct_count} of {len(seeds)}"
            )


def measure_intervals() -> None:
    """Print the coverage of the true ranks, where utility falls by `step` from option to option."""
    populations = load_population_samplers()
    for option_count, respondent_count, step in product((6, 12), (30, 200), (0.02, 0.1, 0.4)):
        true_ranks = np.arange(option_count) + 1
        endpoints = []
        for seed in range(100):
            noise = np.random.default_rng(seed).gumbel(size=(respondent_count, option_count))
            sample = populations.rank_by_utility(noise - step * true_ranks)
            result = solve(populations.build_problem(sample))
            intervals = bootstrap_orders(result, seed=seed, threads=1).intervals
            endpoints.append([intervals[str(a)] for a in range(option_count)])
        lower_ranks, upper_ranks = np.transpose(endpoints, (2, 0, 1))
        coverage = ((lower_ranks <= true_ranks) & (true_ranks <= upper_ranks)).mean(axis=0)
        print(
            f"{option_count} options, {respondent_count} respondents, step {step}: coverage "
            f"{coverage.mean():.3f}, {coverage.min():.2f} for the worst option, width "
            f"{(upper_ranks - lower_ranks).mean():.1f}"
        )


if __name__ == "__main__":
    run_parts(
        __doc__,
        {
            "commands": measure_commands,
            "large": measure_large_commands,
            "reading": measure_reading,
            "estimators": measure_estimators,
            "harness": measure_harness,
            "scripting": measure_scripting,
            "selection": measure_selection,
            "intervals": measure_intervals,
        },
    )
