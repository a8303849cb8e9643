"""Optimized Q-learning and SARSA in JAX, for any world: α 0.5, ε 0.1, random tie-breaking.

Both implementations (vmap and flat) use 32-bit floats, record only each step's reward, and take
random bits from an inline hash, which is many times faster than `jax.random`.
"""

import functools
import itertools

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.python_baselines import ALPHA, EPSILON

UNCHECKED_INDEXING = {"mode": "promise_in_bounds", "wrap_negative_indices": False}


def hash_bits(bits):
    for shift, factor in ((16, 0x21F0AAAD), (15, 0x735A2D97)):
        bits = (bits ^ (bits >> shift)) * jnp.uint32(factor)
    return bits ^ (bits >> 15)


def scale_random_bits(bits, upper_bound):
    """Map the low 16 of `bits` to an integer in [0, upper_bound)."""
    return (bits & 0xFFFF).astype(jnp.int32) * upper_bound >> 16


def create_step_fn(world):
    """Return a function from (state, action, counter) to (next state, reward, terminated).

    Each outcome is stored in a number of table slots proportional to its probability, so a step
    draws one slot uniformly and makes two lookups. After termination, the next state is the start
    state.
    """
    table = world.table
    probabilities = table.probability
    slot_count = next(
        n for n in itertools.count(1) if np.allclose(probabilities * n, np.round(probabilities * n))
    )
    cumulative_mask = (
        probabilities.cumsum(axis=2)[:, :, None] * slot_count < np.arange(slot_count)[:, None] + 0.5
    )
    outcome_indices = cumulative_mask.sum(axis=3).clip(max=probabilities.shape[2] - 1)
    terminated, next_states, rewards = (
        np.take_along_axis(array, outcome_indices, 2).ravel()
        for array in (table.terminated, table.next_state, table.reward)
    )
    packed_outcomes = jnp.array(
        2 * np.where(terminated, world.start_state, next_states) + terminated, jnp.int32
    )
    rewards = jnp.array(rewards, jnp.float32)

    def sample_transition(state, action, counter):
        index = state * world.n_actions + action
        if slot_count > 1:
            index = index * slot_count + scale_random_bits(
                hash_bits(counter ^ jnp.uint32(0x5BD1E995)), slot_count
            )
        packed_outcome = packed_outcomes.at[index].get(**UNCHECKED_INDEXING)
        return packed_outcome >> 1, rewards.at[index].get(**UNCHECKED_INDEXING), packed_outcome & 1

    return sample_transition


def select_action(values, bits):
    """Return an ε-greedy action. `values` is a list with one Q-value for each action."""
    max_q = functools.reduce(jnp.maximum, values)
    is_exploring = bits >> 16 < round(EPSILON * 65536)
    candidate_counts = list(
        itertools.accumulate(jnp.int32((value >= max_q) | is_exploring) for value in values)
    )
    rank = scale_random_bits(bits, candidate_counts[-1])
    return sum(jnp.int32(count <= rank) for count in candidate_counts[:-1])


def select_q_value(values, action):
    """Return `values[action]` for a traced `action`, without a gather."""
    conditions = [action == index for index in range(1, len(values))]
    return jnp.select(conditions, values[1:], values[0])


def create_train_fn(world, is_sarsa, get_q_row, set_q):
    """Return a function of (seeds, q, step count) that trains and returns the rewards.

    `get_q_row(q, state)` returns a list of the state's Q-values, and `set_q(q, state, action,
    value, row)` returns `q` with one entry replaced.
    """
    sample_transition = create_step_fn(world)

    def train_step(carry, _):
        counter, q, state, action, values = carry
        counter += jnp.uint32(0x9E3779B9)
        bits = hash_bits(counter)
        action = action if is_sarsa else select_action(values, bits)
        next_state, reward, terminated = sample_transition(state, action, counter)
        next_values = get_q_row(q, next_state)
        next_action = select_action(next_values, bits) if is_sarsa else action
        next_value = (
            select_q_value(next_values, next_action)
            if is_sarsa
            else functools.reduce(jnp.maximum, next_values)
        )
        old_value = select_q_value(values, action)
        new_value = old_value + ALPHA * (
            reward + jnp.where(terminated, 0, world.gamma * next_value) - old_value
        )
        q = set_q(q, state, action, new_value, values)
        return (counter, q, next_state, next_action, get_q_row(q, next_state)), reward

    def train(seeds, q, step_count):
        start_states = jnp.full(seeds.shape, world.start_state, jnp.int32)
        carry = seeds, q, start_states, jnp.zeros_like(start_states), get_q_row(q, start_states)
        return jax.lax.scan(train_step, carry, None, step_count)[1]

    return train


def create_vmap_trainer(world, is_sarsa, run_count, step_count):
    """Return a trainer in the usual JAX style: a single run, vmapped over the seeds."""

    def set_q(q, state, action, value, values):
        updated_row = jnp.where(jnp.arange(world.n_actions) == action, value, jnp.stack(values))
        return jax.lax.dynamic_update_slice(q, updated_row[None], (state, 0))

    train = create_train_fn(world, is_sarsa, lambda q, state: list(q[state]), set_q)

    def train_one_run(seed):
        return train(seed, jnp.zeros((world.n_states, world.n_actions)), step_count)

    if run_count > 1:
        return jax.vmap(train_one_run, out_axes=1)
    return lambda seeds: train_one_run(seeds[0])[:, None]


def create_flat_trainer(world, is_sarsa, run_count, step_count):
    """Return a trainer that keeps all runs' Q-tables in one array, with unchecked indexing."""
    # An odd number of 16-float cache lines, so that the tables map to different cache sets.
    table_stride = 16 * (-(-world.n_states * world.n_actions // 16) | 1)
    table_offsets = jnp.arange(run_count, dtype=jnp.int32) * table_stride

    def get_q_row(q, state):
        index = table_offsets + state * world.n_actions
        return [q.at[index + action].get(**UNCHECKED_INDEXING) for action in range(world.n_actions)]

    def set_q(q, state, action, value, _):
        index = table_offsets + state * world.n_actions + action
        return q.at[index].set(
            value, unique_indices=True, indices_are_sorted=True, **UNCHECKED_INDEXING
        )

    return lambda seeds: create_train_fn(world, is_sarsa, get_q_row, set_q)(
        seeds, jnp.zeros(run_count * table_stride), step_count
    )


def compile_trainer(trainer_factory, world, method, run_count, step_count):
    """Compile a trainer, and return a function that runs it and returns rewards [step, run]."""
    seeds = jax.random.bits(jax.random.key(0), (run_count,))
    train = trainer_factory(world, method == "sarsa", run_count, step_count)
    compiled_fn = jax.jit(train).lower(seeds).compile()
    return lambda: jax.block_until_ready(compiled_fn(seeds))
