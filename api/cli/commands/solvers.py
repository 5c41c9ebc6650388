"""`relagg solvers`."""

from argparse import Namespace

from relagg.core.problem_registry import get_problem_kind
from relagg.solvers.registry import list_methods

_COMMANDS_BY_PROBLEM_KIND = {
    "condorcet": "cluster",
    "orders": "rank and orders",
    "relations": "rank --relation weak, partial or preorder",
}


def run_command(_: Namespace) -> None:
    for problem_kind, commands in _COMMANDS_BY_PROBLEM_KIND.items():
        print(f"relagg {commands}")
        features = get_problem_kind(problem_kind).problem_class.all_features
        for method in list_methods(problem_kind):
            category = "exact" if method.exact else "heuristic"
            print(f"  {method.name:17} {category:10} {method.summary}")
            if method.supports is not None:
                unsupported = [name for name in features if name not in method.supports]
                print(f"{'':31}(no {', '.join(unsupported)})")
