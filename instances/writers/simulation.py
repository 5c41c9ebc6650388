"""Write simulated data, and the truth that generated it, as files that `load` reads."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from relagg.core.atomic_write import DeferredErrors
from relagg.core.labels import list_pairs
from relagg.instances.tabular.columns import Column
from relagg.instances.writers.tabular import write_columns
from relagg.problems.condorcet.table import Table
from relagg.problems.orders.preferences import Preferences

# Each file's columns, by what its name adds to the stem of the data file.
type _ColumnsByStemSuffix = dict[str, list[Column]]


def write_simulation(
    data: Table | Preferences, path: Path, on_write: Callable[[Path], None] = lambda path: None
) -> None:
    """Write `data` to `path`, and its truth and design beside it, as in `NAME_truth.csv`.

    `on_write` is called with each file that was written. A failure does not stop the other files.
    """
    files = _build_table_files(data) if isinstance(data, Table) else _build_preference_files(data)
    stem, dot, extensions = path.name.partition(".")
    with DeferredErrors() as errors:
        for stem_suffix, columns in files.items():
            file_path = path.with_name(f"{stem}{stem_suffix}{dot}{extensions}")
            with errors.capture_error():
                write_columns(file_path, columns)
                on_write(file_path)


def _build_table_files(table: Table) -> _ColumnsByStemSuffix:
    assert table.truth is not None
    variables = zip(table.columns, table.codes.T, table.categories, strict=True)
    return {
        # A missing cell has the code −1.
        "": [Column(name, codes + 1, ["?", *categories]) for name, codes, categories in variables],
        "_truth": [Column.from_cells("class", table.truth)],
    }


def _build_preference_files(preferences: Preferences) -> _ColumnsByStemSuffix:
    assert preferences.truth is not None
    names = preferences.options
    states = preferences.covariates["state"]
    order_texts = [" > ".join(names[a] for a in order) for order in preferences.truth]
    pairs = zip(*list_pairs(len(names)), (preferences.wins - preferences.losses).T, strict=True)
    files = {
        "": [
            Column.from_cells(f"{names[a]}>{names[b]}", signs)
            for a, b, signs in pairs
            if signs.any()
        ],
        "_truth": [Column.from_cells("state", states), Column("order", states - 1, order_texts)],
        "_states": [Column("order", np.arange(len(order_texts)), order_texts)],
    }
    if (design := preferences.design) is not None:
        levels_by_component = zip(*design.options.values(), strict=True)
        files["_design"] = [Column.from_cells("option", names)]
        for component, levels in zip(design.components, levels_by_component, strict=True):
            files["_design"].append(Column.from_cells(component, levels))
    return files
