"""The SplitMix64 generator (Steele, Lea and Flood, 2014), identical compiled and uncompiled."""

from typing import Any

import numpy as np

from snaketd.algorithms.common.jit import assume_nonnegative, jitable
from snaketd.array_types import IntArray

UINT64_MASK = 0xFFFFFFFFFFFFFFFF
COUNTER_INCREMENT = 0x9E3779B97F4A7C15
BUFFER_SIZE = 64  # numbers generated at once, so that generation is vectorized
# The layout of a generator: the counter of the buffer's first number, the cursor, and the buffer.
COUNTER_INDEX, CURSOR_INDEX, BUFFER_START = range(3)
REFILL_INCREMENT = BUFFER_SIZE * COUNTER_INCREMENT & UINT64_MASK
COUNTER_OFFSETS = np.arange(BUFFER_SIZE, dtype=np.uint64) * np.uint64(COUNTER_INCREMENT)


@jitable
def mix_bits(bits: Any) -> Any:
    """Apply SplitMix64's output function to a 64-bit integer, or to an array of them."""
    bits = ((bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9) & UINT64_MASK
    bits = ((bits ^ (bits >> 27)) * 0x94D049BB133111EB) & UINT64_MASK
    return bits ^ (bits >> 31)


@jitable
def draw_random_bits(rng: IntArray) -> tuple[int, int]:
    """Return two independent random 32-bit integers."""
    cursor = assume_nonnegative(rng[CURSOR_INDEX])
    bits = rng[BUFFER_START + cursor]
    rng[CURSOR_INDEX] = cursor + 1
    if cursor == BUFFER_SIZE - 1:
        rng[COUNTER_INDEX] = (rng[COUNTER_INDEX] + REFILL_INCREMENT) & UINT64_MASK
        rng[CURSOR_INDEX] = 0
        refill_buffer(rng)
    return bits >> 32 & 0xFFFFFFFF, bits & 0xFFFFFFFF


def refill_buffer(rngs: IntArray) -> None:
    """Fill the buffer of one generator, or of each of many, from its counter.

    The compiled version is in `training.jit.numba_intrinsics`.
    """
    arrays = np.asarray(rngs)
    arrays[..., BUFFER_START:] = mix_bits(arrays[..., COUNTER_INDEX, None] + COUNTER_OFFSETS)


@jitable
def to_unit_float(bits: int) -> float:
    """Map 32 random bits to a float in [0, 1)."""
    return bits * 2.0**-32


@jitable
def to_bounded_int(bits: int, limit: int) -> int:
    """Map 32 random bits to an integer in [0, limit)."""
    return bits * limit >> 32


def derive_run_seeds(seed: int, first_run_index: int, run_count: int) -> IntArray:
    """Return the initial counter of each run, which depends only on `seed` and its index."""
    run_indices = np.arange(first_run_index, first_run_index + run_count, dtype=np.uint64)
    counters: IntArray = mix_bits(
        run_indices * np.uint64(COUNTER_INCREMENT)
        + np.uint64(mix_bits((seed + COUNTER_INCREMENT) & UINT64_MASK))
    )
    return counters


def create_rngs(counters: IntArray) -> IntArray:
    """Return one generator per counter, as the rows of an array."""
    rngs = np.zeros((len(counters), BUFFER_START + BUFFER_SIZE), dtype=np.uint64)
    rngs[:, COUNTER_INDEX] = counters
    refill_buffer(rngs)
    return rngs


def get_next_counter(rng: IntArray) -> int:
    """Return the counter of the next number, which determines all future draws of `rng`."""
    return (int(rng[COUNTER_INDEX]) + int(rng[CURSOR_INDEX]) * COUNTER_INCREMENT) & UINT64_MASK


def hash_uniform(*keys: int) -> float:
    """Return a pseudorandom float in [0, 1) that depends only on `keys`."""
    bits = 0
    for key in keys:
        bits = mix_bits((bits + COUNTER_INCREMENT + key) & UINT64_MASK)
    return (bits >> 11) * 2.0**-53
