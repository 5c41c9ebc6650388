from itertools import combinations
from math import comb

import numpy as np
import pytest

from relagg.analysis.preferences.ranking_statistics import RankingStatistics


@pytest.mark.parametrize("size", [2, 3, 8, 13, 65])
def test_ranking_statistics_count_discordant_pairs_like_enumeration(size):
    rng = np.random.default_rng(size)
    for strengths in rng.integers(0, size, (5, size)).astype(float):
        statistics = RankingStatistics(list(map(str, range(size))), *np.zeros((3, size)), strengths)
        expected = sum(a < b for a, b in combinations(strengths, 2)) / comb(size, 2)
        assert statistics.discordant_fraction == expected
        assert statistics.strength_ranks.tolist() == [1 + (strengths > s).sum() for s in strengths]
