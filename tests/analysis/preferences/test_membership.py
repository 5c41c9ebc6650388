import numpy as np

from relagg import OrdersProblem, load, membership, solve


def test_membership_divides_tied_ballots_of_apa_election(data):
    result = solve(OrdersProblem(load("00028-00000001.soi", unranked="uncompared"), 3))
    assert np.bincount(result.labels, result.problem.weights).tolist() == [8979, 5423, 4321]
    assert np.round(membership(result).sizes).tolist() == [6031, 6284, 6408]
