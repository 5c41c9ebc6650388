"""The JSON formats of a result: the versioned file, and the summary that `--json` prints."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from relagg.core.atomic_write import write_text
from relagg.core.errors import InputError
from relagg.core.nodes import NodeNames, decode_node, encode_nodes
from relagg.core.problem import JsonObject, Solution
from relagg.core.problem_registry import PROBLEM_KINDS, get_problem_kind
from relagg.core.run import TracePoint

if TYPE_CHECKING:
    from relagg.core.result import Result

FORMAT_VERSION = 2
# The fields of `Result` that are stored as they are, each under its own name.
_SCALAR_FIELDS = (
    "solver",
    "kind",
    "objective",
    "bound",
    "seconds",
    "infeasible",
    "build_seconds",
    "seed",
    "claimed",
    "interrupted",
    "overran",
    "timed_out",
    "tolerance",
    "sampled_bound",
)
# The values of the keys that version 1 lacks.
_VERSION_1_DEFAULTS = {
    "timed_out": False,
    "tolerance": 0.0,
    "kind": "",
    "sampled_bound": None,
    "basis": None,
}


def summarize_result(result: Result) -> dict[str, object]:
    """Return the status, the labels, the centroids and the metrics in one flat dictionary."""
    return {
        "solver": result.solver,
        "status": result.status,
        "objective": result.objective,
        "bound": result.bound,
        "gap": result.gap,
        "sampled_bound": result.sampled_bound,
        "seconds": result.seconds,
        "timed_out": result.timed_out,
        "labels": None if result.labels is None else result.labels.tolist(),
        **({} if result.solution is None else result.solution.centroids()),
        **result.metrics,
    }


def write_result(result: Result, path: str | Path) -> None:
    document = {
        "format": "relagg result",
        "version": FORMAT_VERSION,
        "status": result.status,
        **{name: getattr(result, name) for name in _SCALAR_FIELDS},
        "trace": result.trace,
        "statistics": result.statistics,
        "metrics": result.metrics,
        "basis": result.basis,
    }
    if result.solution is not None:
        document |= _encode_solution(result.solution)
    write_text(path, json.dumps(document) + "\n")


def read_result[ResultT: Result](result_class: type[ResultT], path: str | Path) -> ResultT:
    try:
        document = json.loads(Path(path).read_bytes())
        if document["version"] > FORMAT_VERSION:
            raise InputError(f"{path} was saved by a newer relagg. Upgrade to open it.")
        if document["version"] == 1:
            document = _VERSION_1_DEFAULTS | document
        result = result_class(
            solution=_decode_solution(document),
            trace=tuple(TracePoint(*point) for point in document["trace"]),
            statistics=dict(document.get("statistics", {})),
            **{name: document[name] for name in _SCALAR_FIELDS},
        )
        # Fill the cached properties, which cannot be computed without the problem.
        vars(result).update(metrics=document["metrics"], basis=document["basis"])
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: Cannot read it: {error.strerror}.") from None
    except ValueError, KeyError, TypeError, AttributeError:
        raise InputError(f"{path} is not a result that relagg saved.") from None
    return result


def _encode_solution(solution: Solution) -> dict[str, object]:
    fields = {
        name: None if value is None else np.asarray(value).tolist()
        for name, value in vars(solution).items()
    }
    if isinstance(solution.rows, NodeNames):
        return {solution.name: fields, "nodes": encode_nodes(solution.rows.nodes)}
    return {solution.name: fields}


def _decode_solution(document: JsonObject) -> Solution | None:
    solution_class = _find_solution_class(document)
    if solution_class is None:
        return None
    fields = {
        name: value if value is None or isinstance(value[0], str) else np.array(value)
        for name, value in document[solution_class.name].items()
    }
    if (nodes := document.get("nodes")) is not None:
        names = document[solution_class.name]["rows"]
        fields["rows"] = NodeNames(names, list(map(decode_node, nodes)))
    return solution_class(**fields)


def _find_solution_class(document: JsonObject) -> type[Solution] | None:
    """Return the class whose name is a key of `document`. Version 1 does not store `kind`."""
    kinds = [get_problem_kind(document["kind"])] if document["kind"] else PROBLEM_KINDS.values()
    for kind in kinds:
        for solution_class in kind.problem_class.solutions:
            if solution_class.name in document:
                return solution_class
    return None
