from dataclasses import replace

import numpy as np

from relagg import OrdersProblem, analyze, load
from relagg.analysis.blim import Responses, Undefined, fit_blim
from relagg.analysis.preferences.goodness_of_fit import bootstrap_goodness_of_fit
from relagg.reports.study.findings import describe_study
from relagg.reports.study.report import build_study_report


def test_analyze_handles_ties_and_missing_answers(data):
    study = analyze(OrdersProblem(load("cems_choice")), 4, replications=20)
    assert study.structures["k-orders"].result.objective == 745
    assert len(study.held_out["k-modes"].fit.posterior) == 101


def test_study_gives_no_verdict_below_19_replications():
    problem = OrdersProblem(load("study1:options=5,states=2,respondents=60"))
    study = analyze(problem, replications=18)
    findings = " ".join(build_study_report("", {"all": study}).findings)
    assert "too few replications" in findings
    assert "not rejected" not in findings
    goodness = bootstrap_goodness_of_fit(study.structures["k-orders"].fit, 19)
    assert not isinstance(goodness.p, Undefined)


def test_study_flags_pair_whose_answers_oppose_the_states():
    preferences = load("study1:options=6,states=2,respondents=100")
    study = analyze(OrdersProblem(preferences), 2, replications=1)
    structure = study.structures["k-orders"]
    assert not structure.fit.uninformative.any()
    pair = np.flatnonzero(structure.signs[0] != structure.signs[1])[0]
    yes = preferences.wins.copy()
    yes[:, pair] ^= 1
    fit = fit_blim(Responses(yes, 1 - yes, np.ones(100)), structure.signs > 0)
    assert np.flatnonzero(fit.uninformative).tolist() == [pair]
    study.structures["k-orders"] = replace(structure, fit=fit)
    findings = build_study_report("", {"": study}).findings
    assert any("add up to 1 or more" in finding for finding in findings)


def test_analyze_counts_a_row_with_a_sampling_weight_once():
    preferences = load("study1:options=4,states=2,respondents=30")
    weighted = replace(preferences, weights=np.full(30, 2000), weight_type="sampling")
    expected, actual = (
        analyze(OrdersProblem(answers), 2, replications=1) for answers in (preferences, weighted)
    )
    assert np.isclose(
        actual.structures["k-orders"].fit.bic, expected.structures["k-orders"].fit.bic
    )
    assert next(describe_study(actual)).startswith("30 respondents")
