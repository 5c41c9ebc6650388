import re

import pytest

from relagg import InputError
from relagg.harness.config.schema import validate_suite
from relagg.harness.tasks import RunLimits

MINIMAL_SUITE = {"methods": "exact", "instances": "felines"}


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"time_limt": 1}, "Unknown key 'time_limt'. Did you mean 'time_limit'?"),
        ({"time_limit": 0}, "time_limit: Input should be greater than 0, not 0."),
        ({"time_limit": "5"}, "time_limit: Input should be a valid number, not '5'."),
        ({"memory_limit": float("nan")}, "memory_limit: Input should be a finite number"),
        ({"repetitions": True}, "repetitions: Input should be a valid integer, not True."),
        ({"certificates": "yes"}, "certificates: Input should be a valid boolean, not 'yes'."),
        ({"seed": -1}, "seed: Input should be greater than or equal to 0, not -1."),
        ({"rank_by": "recal"}, "rank_by: Unknown metric to rank by 'recal'. Did you mean 'recall'"),
        ({"methods": []}, "methods: Expected at least one entry."),
        (
            {"methods": ["exact", {"solver": "tca", "threads": 1.5}]},
            "methods, entry 2, threads: Input should be a valid integer, not 1.5.",
        ),
        (
            {"methods": [{"solvr": "exact"}]},
            "methods, entry 1: Unknown key 'solvr'. Did you mean 'solver'?",
        ),
        (
            {"methods": [{"solver": "exact", "settings": 3}]},
            "methods, entry 1, settings: Expected a table, such as { name = value }, not 3.",
        ),
        (
            {"methods": [{"command": ["echo", "a\0b"]}]},
            "methods, entry 1, command: Expected a list of arguments",
        ),
        (
            {"instances": [{"sorce": "felines"}]},
            "instances, entry 1: Unknown key 'sorce'. Did you mean 'source'?",
        ),
        ({"instances": [{"clusters": 2}]}, "instances, entry 1, source: This key is required."),
        (
            {"instances": [{"source": "felines", "problem": "order"}]},
            "instances, entry 1, problem: Unknown problem 'order'. Did you mean 'orders'?",
        ),
        (
            {"instances": [{"source": "felines", "paper": {"exact": {"quality": {}}}}]},
            "instances, entry 1, paper, exact, quality: Expected a number or a list of numbers",
        ),
        ({"figures": ["gap"]}, "figures, entry 1: Expected a table"),
        (
            {"figures": [{"x": "clusters", "y": ["gap", "qualty"]}]},
            "figures, entry 1, y, entry 2: Unknown metric 'qualty'. Did you mean 'quality'?",
        ),
    ],
)
def test_validate_suite_reports_location_and_cause(overrides, expected_message):
    with pytest.raises(InputError, match=f"^{re.escape(expected_message)}"):
        validate_suite(MINIMAL_SUITE | overrides)


def test_validate_suite_expands_shorthands():
    config = validate_suite(MINIMAL_SUITE | {"title": 2024, "figures": {"x": "rows", "y": "gap"}})
    assert config.title == "2024"
    assert [method.solver for method in config.methods] == ["exact"]
    assert [instance.source for instance in config.instances] == [["felines"]]
    assert [figure.y for figure in config.figures] == [["gap"]]


def test_validate_suite_keeps_integers_exact():
    instance = {"source": "felines", "best_known": 2**60 + 1, "clusters": [2, "free"]}
    (config,) = validate_suite(MINIMAL_SUITE | {"instances": instance}).instances
    assert config.best_known == [2**60 + 1]
    assert config.problem_options == {"clusters": [2, "free"]}


def test_override_limits_prefers_method_to_suite_to_default():
    method = {"solver": "exact", "time_limit": 3, "certificates": False}
    suite_limits = {"time_limit": 9, "threads": 2, "certificates": True}
    config = validate_suite(MINIMAL_SUITE | suite_limits | {"methods": method})
    limits = config.methods[0].override_limits(config.override_limits(RunLimits()))
    assert limits == RunLimits(time_limit=3, memory_limit=4, threads=2, certificates=False)
    assert isinstance(limits.time_limit, float)
