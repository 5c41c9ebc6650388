"""The runs that beat a best known value, and the files for their solutions."""

import json
from typing import NamedTuple

from relagg.core.atomic_write import make_file_stem
from relagg.harness.evaluation.runs import EvaluatedRun, group_by_instance
from relagg.instances.datasets.best_known import Reference


class NewBestSolution(NamedTuple):
    """`path` is relative to the output directory, and `None` if the record has no solution."""

    run: EvaluatedRun
    previous_best: Reference
    path: str | None

    def encode_json(self) -> bytes:
        run = self.run
        content = {
            "format": "relagg best solution",
            "version": 1,
            "instance": run.instance.name,
            "method": run.method,
            "seed": run.record.seed,
            "objective": run.objective,
            "published_objective": run.instance.to_library_objective(run.objective),
            **run.record.solution,
        }
        return (json.dumps(content) + "\n").encode()


def find_new_best_solutions(runs: list[EvaluatedRun]) -> list[NewBestSolution]:
    """Return the best run on each instance where a run beats the reference."""
    solutions: list[NewBestSolution] = []
    used_stems = set()
    for instance, instance_runs in group_by_instance(runs).items():
        if instance.reference is None or not instance.has_new_best:
            continue
        best_runs = [run for run in instance_runs if run.objective == instance.best_objective]
        best_run = next((run for run in best_runs if run.record.solution), best_runs[0])
        stem = make_file_stem(instance.name, 80) or "best"
        if stem in used_stems:
            stem += f".{len(solutions) + 1}"
        used_stems.add(stem)
        path = f"solutions/{stem}.json" if best_run.record.solution else None
        solutions.append(NewBestSolution(best_run, instance.reference, path))
    return solutions
