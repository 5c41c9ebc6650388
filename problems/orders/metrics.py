"""The k-orders paper's indexes of recovery."""

from relagg.core.jit.kernels import Array
from relagg.problems.orders.packed import PackedMargins


def compute_recovery_metrics(extracted_signs: Array, true_signs: Array) -> dict[str, float]:
    """Return how well the extracted states match the true states. Both are rows of signs.

    δ is the mean Kendall distance from each state of one set to the nearest state of the other.
    """
    _, true_distances = PackedMargins.from_margins(true_signs).find_nearest(extracted_signs)
    _, extracted_distances = PackedMargins.from_margins(extracted_signs).find_nearest(true_signs)
    return {
        "recall": float((true_distances == 0).mean()),
        "precision": float((extracted_distances == 0).mean()),
        "delta_true_to_found": float(true_distances.mean()),
        "delta_found_to_true": float(extracted_distances.mean()),
    }
