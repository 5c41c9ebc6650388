"""Local search and simulated annealing on preorders and partial orders, stored as bitsets.

A move changes the successors and the predecessors of one block, which is an option or a whole
equivalence class. The relation stays transitive exactly if the successors are an up-set, the
predecessors are a down-set, and each predecessor is related to each successor. Every move keeps
those three conditions, so none needs a transitive closure.

A `side` is 0 for successors and 1 for predecessors. `relation[side, a]` is the bitset of a's
neighbours on that side, including a.
"""

import math
from typing import NamedTuple

import numpy as np

from relagg.core.jit.kernels import Array, inner_kernel, is_set, kernel, popcount
from relagg.core.jit.random import random_below

_FORBIDDEN_GAIN = -(2**62)
# A move that loses more than this multiple of the temperature is rejected without a random draw.
_MAX_LOSS_RATIO = 12
_RANDOM_RANGE = 2**30


class MoveData(NamedTuple):
    """The instance, as the kernels read it.

    Attributes:
        gains: The gain matrix and its transpose, indexed by side.
        fixed: For each option, the bitset of the options with which it has a required pair.
        allows_ties: Whether the relation is a preorder, and not a partial order.
    """

    gains: Array
    fixed: Array
    allows_ties: bool


class _Block(NamedTuple):
    """The options that are being moved. The bitsets of their neighbours exclude them.

    Attributes:
        members: Their bitset.
        fixed: The union of their rows of `MoveData.fixed`.
        gains: The sum of their rows of `MoveData.gains`, per side.
        original: Their neighbours in the relation, per side.
        current: Their neighbours after the moves accepted so far.
        proposed: Their neighbours after the move that is being evaluated.
        positive: The bitset of the positive entries of `gains`, per side.
        candidates: A buffer for the options that a pass tries.
    """

    members: Array
    fixed: Array
    gains: Array
    original: Array
    current: Array
    proposed: Array
    positive: Array
    candidates: Array


def build_move_data(gains: Array, required: Array, allows_ties: bool) -> MoveData:
    """Return the `MoveData` for maximizing the integer `gains`."""
    side_gains = np.array([gains, gains.T], np.int64, order="C")
    return MoveData(side_gains, _pack_rows(required | required.T), allows_ties)


def _pack_rows(matrix: Array) -> Array:
    """Return each row of the Boolean `matrix` as a bitset of 64-bit words."""
    padded = np.zeros((len(matrix), -(-len(matrix) // 64) * 64), bool)
    padded[:, : len(matrix)] = matrix
    return np.packbits(padded, axis=1, bitorder="little").view("<u8")


def pack_relation(matrix: Array) -> Array:
    """Return the bitsets of the relation whose Boolean matrix is `matrix`."""
    reflexive = matrix | np.eye(len(matrix), dtype=bool)
    return np.stack([_pack_rows(reflexive), _pack_rows(reflexive.T)])


def unpack_relation(successors: Array) -> Array:
    """Return the Boolean matrix of the bitsets `successors`, with a false diagonal."""
    bits = np.unpackbits(
        successors.view(np.uint8), axis=1, count=len(successors), bitorder="little"
    )
    np.fill_diagonal(bits, 0)
    return bits.view(bool)


@kernel
def anneal_relation(
    data: MoveData, relation: Array, temperatures: Array, random_state: Array, stop: Array
) -> None:
    """Run one sweep on `relation` at each of `temperatures`, then descend to a local optimum."""
    _, n, word_count = relation.shape
    block = _Block(
        members=np.empty(word_count, np.uint64),
        fixed=np.empty(word_count, np.uint64),
        gains=np.empty((2, n), np.int64),
        original=np.empty((2, word_count), np.uint64),
        current=np.empty((2, word_count), np.uint64),
        proposed=np.empty((2, word_count), np.uint64),
        positive=np.empty((2, word_count), np.uint64),
        candidates=np.empty(n, np.int64),
    )
    sweep = 0
    while True:
        temperature = temperatures[sweep] if sweep < len(temperatures) else 0.0
        gain = _run_sweep(data, relation, block, temperature, random_state, stop)
        if sweep >= len(temperatures) and gain == 0:
            return
        sweep += 1


@inner_kernel
def _run_sweep(
    data: MoveData,
    relation: Array,
    block: _Block,
    temperature: float,
    random_state: Array,
    stop: Array,
) -> int:
    """Move each option and each equivalence class once. Return the total gain."""
    total_gain = 0
    for step in range(2 * relation.shape[1]):
        if is_set(stop):
            break
        option, is_class = step // 2, step % 2 == 1
        if is_class and not _is_class_representative(relation, option):
            continue
        _load_block(data, relation, option, is_class, block)
        gain = _search_block(relation, block, data.allows_ties, temperature, random_state)
        if _accept_move(gain, temperature, random_state):
            _store_block(relation, block)
            total_gain += gain
    return total_gain


@inner_kernel
def _search_block(
    relation: Array, block: _Block, allows_ties: bool, temperature: float, random_state: Array
) -> int:
    """Apply a sequence of moves to `block.current`, and return their total gain.

    It makes one pass per side, which tries to remove each neighbour and to add each option with a
    positive gain. At temperature 0, a third pass tries to join other classes. At a positive one,
    half of the calls follow the Metropolis rule, and the others perturb the block and are greedy.
    """
    is_descent = temperature == 0
    total_gain = 0
    if not is_descent and random_below(random_state, 2) == 0:
        _propose_perturbation(relation, block, allows_ties, random_state)
        gain = _compute_gain(block, math.inf)
        if gain > _FORBIDDEN_GAIN:
            total_gain = gain
            _apply_proposal(block)
            temperature = 0.0
    first_side = random_below(random_state, 2)
    candidates = block.candidates
    for phase in range(3 if is_descent and allows_ties else 2):
        side = (first_side + phase) % 2
        candidate_count = 0
        for word in range(len(block.members)):
            bits = block.positive[side, word]
            if phase == 2:
                bits &= block.positive[1 - side, word] & ~(
                    block.current[0, word] & block.current[1, word]
                )
            elif temperature > 0 or is_descent:
                bits |= block.current[side, word]
            else:
                bits ^= block.current[side, word]
            bits &= ~block.members[word]
            while bits:
                candidates[candidate_count] = _find_lowest_bit(bits, word)
                candidate_count += 1
                bits &= bits - np.uint64(1)
        for remaining_count in range(candidate_count, 0, -1):
            index = random_below(random_state, remaining_count)
            other = candidates[index]
            candidates[index] = candidates[remaining_count - 1]
            if phase < 2:
                _propose_toggle(relation, block, side, other, allows_ties)
            else:
                _propose_copy(relation, block, other, True)
            gain = _compute_gain(block, _MAX_LOSS_RATIO * temperature)
            if _accept_move(gain, temperature, random_state):
                total_gain += gain
                _apply_proposal(block)
    return total_gain


@inner_kernel
def _propose_toggle(
    relation: Array, block: _Block, side: int, other: int, allows_ties: bool
) -> None:
    """Propose to add `other` to the neighbours on `side`, or to remove it if it is one.

    A new successor brings its own successors, and excludes the predecessors that are not its own.
    A removed successor takes its predecessors with it.
    """
    current, proposed, opposite = block.current, block.proposed, 1 - side
    if _has_bit(current[side], other):
        for word in range(len(block.members)):
            proposed[side, word] = current[side, word] & ~relation[opposite, other, word]
            proposed[opposite, word] = current[opposite, word]
        return
    for word in range(len(block.members)):
        added = relation[side, other, word] & ~block.members[word]
        proposed[side, word] = current[side, word] | added
        proposed[opposite, word] = current[opposite, word] & relation[opposite, other, word]
    if not allows_ties:
        proposed[opposite, other >> 6] &= ~_get_mask(other)


@inner_kernel
def _propose_copy(relation: Array, block: _Block, other: int, is_tied: bool) -> None:
    """Propose the neighbours of `other`, with which the block is then tied or incomparable."""
    for side in range(2):
        for word in range(len(block.members)):
            neighbours = relation[side, other, word] & ~block.members[word]
            if not is_tied:
                neighbours &= ~relation[1 - side, other, word]
            block.proposed[side, word] = neighbours


@inner_kernel
def _propose_perturbation(
    relation: Array, block: _Block, allows_ties: bool, random_state: Array
) -> None:
    """Propose no neighbours, or those of a random option, preferably one with a positive gain."""
    n = relation.shape[1]
    if random_below(random_state, 3) == 0:
        for side in range(2):
            for word in range(len(block.members)):
                block.proposed[side, word] = 0
        return
    other = random_below(random_state, n)
    for _ in range(n):
        if block.gains[0, other] > 0 or block.gains[1, other] > 0:
            break
        other = other + 1 if other + 1 < n else 0
    _propose_copy(relation, block, other, allows_ties and random_below(random_state, 2) == 0)


@inner_kernel
def _compute_gain(block: _Block, max_loss: float) -> int:
    """Return the gain of the proposal, summing the favourable changes first to exit early.

    It is `_FORBIDDEN_GAIN` if the proposal changes a required pair or loses more than `max_loss`.
    """
    gain = 0
    for sign in (1, -1):
        for side in range(2):
            for word in range(len(block.members)):
                changed = block.current[side, word] ^ block.proposed[side, word]
                if changed & block.fixed[word]:
                    return _FORBIDDEN_GAIN
                unfavourable = block.proposed[side, word] ^ block.positive[side, word]
                changed &= unfavourable if sign < 0 else ~unfavourable
                while changed:
                    gain += sign * abs(block.gains[side, _find_lowest_bit(changed, word)])
                    if gain < -max_loss:
                        return _FORBIDDEN_GAIN
                    changed &= changed - np.uint64(1)
    return gain


@inner_kernel
def _accept_move(gain: int, temperature: float, random_state: Array) -> bool:
    """Apply the Metropolis rule. At temperature 0, only a positive `gain` is accepted."""
    if gain > 0:
        return True
    if gain == _FORBIDDEN_GAIN or gain <= -_MAX_LOSS_RATIO * temperature:
        return False
    return random_below(random_state, _RANDOM_RANGE) < _RANDOM_RANGE * math.exp(gain / temperature)


@inner_kernel
def _apply_proposal(block: _Block) -> None:
    for side in range(2):
        for word in range(len(block.members)):
            block.current[side, word] = block.proposed[side, word]


@inner_kernel
def _is_class_representative(relation: Array, option: int) -> bool:
    """Return whether `option` is the first of an equivalence class of several options."""
    class_size = 0
    for word in range(relation.shape[2]):
        tied = relation[0, option, word] & relation[1, option, word]
        if tied and class_size == 0 and _find_lowest_bit(tied, word) != option:
            return False
        class_size += popcount(tied)
    return class_size > 1


@inner_kernel
def _load_block(
    data: MoveData, relation: Array, option: int, is_class: bool, block: _Block
) -> None:
    """Make `block` the equivalence class of `option` if `is_class`, else `option` alone."""
    _, n, word_count = relation.shape
    for word in range(word_count):
        tied = relation[0, option, word] & relation[1, option, word]
        block.members[word] = tied if is_class else np.uint64(0)
        block.fixed[word] = 0
    block.members[option >> 6] |= _get_mask(option)
    for side in range(2):
        for other in range(n):
            block.gains[side, other] = 0
        for word in range(word_count):
            neighbours = relation[side, option, word] & ~block.members[word]
            block.original[side, word] = block.current[side, word] = neighbours
    for word in range(word_count):
        members = block.members[word]
        while members:
            member = _find_lowest_bit(members, word)
            members &= members - np.uint64(1)
            for index in range(word_count):
                block.fixed[index] |= data.fixed[member, index]
            for side in range(2):
                for other in range(n):
                    block.gains[side, other] += data.gains[side, member, other]
    for side in range(2):
        for word in range(word_count):
            bits = np.uint64(0)
            for bit in range(min(64, n - 64 * word)):
                is_positive = block.gains[side, np.uint64(64 * word + bit)] > 0
                bits |= np.uint64(is_positive) << np.uint64(bit)
            block.positive[side, word] = bits


@inner_kernel
def _store_block(relation: Array, block: _Block) -> None:
    """Write `block.current` into `relation`."""
    word_count = len(block.members)
    for side in range(2):
        for word in range(word_count):
            changed = block.original[side, word] ^ block.current[side, word]
            while changed:
                other = _find_lowest_bit(changed, word)
                changed &= changed - np.uint64(1)
                for index in range(word_count):
                    relation[1 - side, other, index] ^= block.members[index]
            members = block.members[word]
            while members:
                member = _find_lowest_bit(members, word)
                members &= members - np.uint64(1)
                for index in range(word_count):
                    relation[side, member, index] = (
                        block.current[side, index] | block.members[index]
                    )


@inner_kernel
def _get_mask(option: int) -> np.uint64:
    return np.uint64(1) << np.uint64(option & 63)


@inner_kernel
def _has_bit(bitset: Array, option: int) -> bool:
    return bool(bitset[np.uint64(option >> 6)] & _get_mask(option))


@inner_kernel
def _find_lowest_bit(bits: np.uint64, word: int) -> int:
    """Return the option of the lowest 1 in `bits`, which is the word at index `word`."""
    return 64 * word + popcount(~bits & (bits - np.uint64(1)))
