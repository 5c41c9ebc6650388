"""The integrated complete likelihood (ICL) of a partition under a latent class model.

It is the joint probability of the labels and the cells, with the parameters integrated out under
Jeffreys priors (Biernacki, Celeux and Govaert, 2010).
"""

import numpy as np
from scipy.special import gammaln

from relagg.core.jit.kernels import Array
from relagg.problems.condorcet.table import Table


def compute_log_icl(table: Table, labels: Array, frequencies: Array) -> float:
    """Return log p(cells | labels) + log p(labels), both products of Dirichlet-multinomials."""
    cluster_count = int(labels.max()) + 1
    counts = table.count_slots(labels, frequencies, cluster_count)
    observed_counts = table.count_observed(counts)
    counts[table.offsets[:-1]] = 0  # Missing cells do not enter the likelihood.
    concentrations = np.maximum(np.diff(table.offsets) - 1, 1)[:, None] / 2
    cell_term = (gammaln(counts + 0.5) - gammaln(0.5)).sum()
    cell_term += (gammaln(concentrations) - gammaln(observed_counts + concentrations)).sum()
    sizes = np.bincount(labels, frequencies)
    label_term = (gammaln(sizes + 0.5) - gammaln(0.5)).sum()
    label_term += gammaln(cluster_count / 2) - gammaln(sizes.sum() + cluster_count / 2)
    return float(cell_term + label_term)
