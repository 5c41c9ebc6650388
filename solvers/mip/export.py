"""Write a model as an LP or a free-format MPS file.

Every coefficient is written in full. PuLP's writers keep 12 or 13 digits, and HiGHS's pass
integers through floating point.
"""

from collections.abc import Iterable, Iterator
from itertools import batched
from pathlib import Path

from relagg.core.atomic_write import replace_atomically
from relagg.core.errors import InputError
from relagg.core.problem import Problem
from relagg.solvers.mip.methods import load_formulation
from relagg.solvers.mip.model import LinearModel

# With 20-digit coefficients, a line stays under the 255 characters that some readers allow.
_TERMS_PER_LINE = 5
# Neither format has a portable constant term, so it is the cost of a variable fixed at 1.
_CONSTANT_VARIABLE = "constant"


def export_formulation(problem: Problem, formulation_name: str, path: Path) -> LinearModel:
    """Build the named formulation of `problem`, write it to `path`, and return the model."""
    model = load_formulation(problem, formulation_name).build_model(problem)
    export_model(model, path)
    return model


def export_model(model: LinearModel, path: Path) -> None:
    """Write `model` to `path`, in the format of its suffix: `.lp` or `.mps`."""
    format_lines = {".lp": _format_lp, ".mps": _format_mps}.get(path.suffix.lower())
    if format_lines is None:
        raise InputError(f"{path}: A model file must end in .lp or .mps.")
    with (
        replace_atomically(path) as temporary_path,
        temporary_path.open("w", encoding="ascii") as file,
    ):
        file.writelines(f"{line}\n" for line in format_lines(model))


def _format_lp(model: LinearModel) -> Iterator[str]:
    objective = list(zip(model.variable_names, model.objective.tolist(), strict=True))
    if model.constant:
        objective.append((_CONSTANT_VARIABLE, model.constant))
    yield "Maximize" if model.sense > 0 else "Minimize"
    yield f" OBJ: {_format_sum(objective)}"
    yield "Subject To"
    for name, terms, is_equality, rhs in model.iterate_constraints():
        # A constraint needs a term, even if all its coefficients are 0.
        lhs = _format_sum(
            (model.variable_names[index], coefficient) for index, coefficient in terms or [(0, 0)]
        )
        yield f" {name}: {lhs} {'=' if is_equality else '<='} {rhs}"
    if model.constant:
        yield f"Bounds\n {_CONSTANT_VARIABLE} = 1"
    yield "Binaries"
    yield from (f" {name}" for name in model.variable_names)
    yield "End"


def _format_sum(terms: Iterable[tuple[str, float]]) -> str:
    texts = (
        f"{'-' if coefficient < 0 else '+'} {abs(coefficient)} {name}"
        for name, coefficient in terms
    )
    return "\n   ".join(" ".join(line) for line in batched(texts, _TERMS_PER_LINE, strict=False))


def _format_mps(model: LinearModel) -> Iterator[str]:
    """Yield the lines of a minimisation, because readers disagree on the section OBJSENSE."""
    columns = [[("OBJ", -model.sense * coefficient)] for coefficient in model.objective.tolist()]
    right_hand_sides = []
    yield "NAME          relagg FREE\nROWS\n N  OBJ"
    for name, terms, is_equality, rhs in model.iterate_constraints():
        yield f" {'E' if is_equality else 'L'}  {name}"
        right_hand_sides.append(f"    RHS  {name}  {rhs}")
        for index, coefficient in terms:
            columns[index].append((name, coefficient))
    yield "COLUMNS\n    MARK  'MARKER'  'INTORG'"
    for variable, entries in zip(model.variable_names, columns, strict=True):
        yield from (f"    {variable}  {row}  {coefficient}" for row, coefficient in entries)
    yield "    MARK  'MARKER'  'INTEND'"
    if model.constant:
        yield f"    {_CONSTANT_VARIABLE}  OBJ  {-model.sense * model.constant}"
    yield "RHS"
    yield from right_hand_sides
    yield "BOUNDS"
    yield from (f" BV BND  {name}" for name in model.variable_names)
    if model.constant:
        yield f" FX BND  {_CONSTANT_VARIABLE}  1"
    yield "ENDATA"
