import numpy as np
import pytest
from results_directories import write_version_1_results

from relagg.harness.evaluation.comparison import load_comparison
from relagg.harness.evaluation.ranking import MethodRanking
from relagg.instances.datasets.best_known import Reference
from relagg.reports.comparison.figures import (
    plot_performance_profile,
    plot_time_against_size,
    plot_time_to_target,
)


def test_performance_profile_uses_time_to_best_answer(tmp_path):
    write_version_1_results(tmp_path, [("a", "early", 5, None, 1), ("a", "late", 5, None, 1)])
    runs = load_comparison(tmp_path).evaluated_runs
    runs[0].record.seconds = 9.9
    runs[0].record.trace = [(0.001, 3, None), (0.01, 5, None)]
    figure = plot_performance_profile(MethodRanking(runs), ["early", "late"])
    early_line, late_line = figure.axes[0].lines
    assert early_line.get_ydata()[0] == 1
    assert late_line.get_xdata()[late_line.get_ydata().argmax()] == pytest.approx(100, rel=0.02)


def test_time_to_target_counts_runs_that_reach_reference(tmp_path):
    results = [(10, 0.1), (12, 5), (9, 0.01), (None, 0.01)]
    write_version_1_results(tmp_path, [("a", "x", value, None, time) for value, time in results])
    runs = load_comparison(tmp_path).evaluated_runs
    runs[0].instance.reference = Reference(10, False, "a paper")
    runs[1].record.trace.insert(0, (1, 11, None))
    (line,) = plot_time_to_target(MethodRanking(runs), ["x"]).axes[0].lines
    fractions = np.interp([0.05, 0.5, 2, 9], line.get_xdata(), line.get_ydata())
    assert fractions.tolist() == [0, 0.25, 0.5, 0.5]


@pytest.mark.parametrize("sizes", [(5, 7), (9, 30, 95), (11, 40, 990), (3, 70, 250_000)])
def test_size_axis_has_ticks_over_full_range(tmp_path, sizes):
    write_version_1_results(tmp_path, [(str(size), "x", 5, None, 1) for size in sizes])
    runs = load_comparison(tmp_path).evaluated_runs
    for run in runs:
        run.record.size = int(run.instance.name)
    ticks = plot_time_against_size(MethodRanking(runs), ["x"]).axes[0].get_xticks()
    assert (ticks[0], ticks[-1]) == (sizes[0], sizes[-1])
    assert (ticks[1:] / ticks[:-1]).max() <= max(2.5, (sizes[-1] / sizes[0]) ** (1 / 3))
