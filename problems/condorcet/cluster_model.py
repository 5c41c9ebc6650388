"""The summary of a partition that a saved result keeps, to assign new rows without the table."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from relagg.core.jit.kernels import Array
from relagg.core.problem import JsonObject
from relagg.problems.condorcet.table import MISSING, Split, Table


class ClusterModel(NamedTuple):
    """The category counts of each cluster.

    Attributes:
        table: The columns and their categories, with a single row of missing cells.
        weights: Entry e is the total row weight of `clusters[e]` in `slots[e]`.
    """

    table: Table
    threshold: Fraction
    weights: Array
    slots: Array
    clusters: Array


def serialize_cluster_model(
    table: Table, threshold: Fraction, labels: Array, weights: Array
) -> JsonObject:
    """Return the model of the partition `labels` in JSON types. `weights` must be integers."""
    counts = table.count_occupied_slots(labels, weights)
    return {
        "threshold": str(threshold),
        "columns": list(table.columns),
        "categories": [list(names) for names in table.categories],
        "shares": table.shares.tolist(),
        "missing": list(table.missing),
        "edges": {str(j): edges.tolist() for j, edges in table.edges.items()},
        "splits": {
            str(j): {"ordinal": split.ordinal, "levels": split.levels, "place": split.level_index}
            for j, split in table.splits.items()
        },
        "weights": counts.weights.tolist(),
        "slots": counts.slots.tolist(),
        "clusters": counts.clusters.tolist(),
    }


def restore_cluster_model(serialized: JsonObject) -> ClusterModel:
    """Invert `serialize_cluster_model`. Raise `ValueError` if the fields are inconsistent."""
    table = Table(
        np.full((1, len(serialized["columns"])), MISSING, np.int8),
        serialized["columns"],
        serialized["categories"],
        edges={int(j): np.array(edges, np.float64) for j, edges in serialized["edges"].items()},
        shares=np.array(serialized["shares"], np.int64),
        splits={
            int(j): Split(split["ordinal"], split["levels"], split["place"])
            for j, split in serialized["splits"].items()
        },
        missing=serialized["missing"],
    )
    weights, slots, clusters = (
        np.array(serialized[key], np.int64) for key in ("weights", "slots", "clusters")
    )
    if (
        len(table.shares) != len(table.categories)
        or not 0 <= slots.min() <= slots.max() < table.offsets[-1]
    ):
        raise ValueError("The model's `shares` or `slots` do not match its `categories`.")
    return ClusterModel(table, Fraction(serialized["threshold"]), weights, slots, clusters)
