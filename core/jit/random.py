"""The SplitMix64 generator (Steele, Lea and Flood, 2014), for use inside kernels.

Each parallel task has its own state, so results do not depend on the number of threads.
"""

import numpy as np

from relagg.core.jit.kernels import Array, inner_kernel, kernel


def create_random_state(*key: int) -> Array:
    """Return a generator state for `key`, which is a seed followed by a task's coordinates."""
    return np.random.SeedSequence(key).generate_state(1, np.uint64)


@inner_kernel
def mix_bits(z: np.uint64) -> np.uint64:
    """Return a bijective hash of `z`: SplitMix64's finalizer, without its last xor-shift."""
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    return (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)


@kernel
def random_below(state: Array, limit: int) -> int:
    """Return ⌊`limit` × u / 2**32⌋ for a uniform 32-bit u. `limit` must be below 2**32."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    high_bits = mix_bits(state[0]) >> np.uint64(32)
    return np.int64((high_bits * np.uint64(limit)) >> np.uint64(32))  # type: ignore[return-value]


@kernel
def shuffle_in_place(state: Array, items: Array) -> None:
    """Permute `items` uniformly at random, by the Fisher–Yates algorithm."""
    for i in range(len(items) - 1, 0, -1):
        j = random_below(state, i + 1)
        items[i], items[j] = items[j], items[i]
