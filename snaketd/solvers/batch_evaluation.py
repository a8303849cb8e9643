"""The exact expected return from the start, for many deterministic policies at once.

A batch is an array of actions indexed by [policy, state]. In a deterministic world, each policy is
rolled out from the start state.

In a stochastic world, states are eliminated one at a time, each passing its transitions on to its
predecessors, until only the start is left. As in `gth_elimination`, nothing is subtracted, so small
exit probabilities keep their precision. The entries that an elimination touches depend only on the
world, so they are planned once, and each elimination is then a few numpy calls over the whole
batch.
"""

import heapq
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from snaketd.array_types import BoolArray, FloatArray, IntArray
from snaketd.concurrency import run_in_current_pool, synchronized_lru_cache
from snaketd.solvers.linear_solver import MAX_DENSE_STATE_COUNT
from snaketd.solvers.policies import create_deterministic_policy
from snaketd.solvers.policy_evaluation import MarkovChain, compute_start_value
from snaketd.worlds.world import World

# Smaller batches do not repay the cost of building an elimination plan.
MIN_BATCH_SIZE = 4
MIN_LARGE_WORLD_BATCH_SIZE = 16
MAX_ENTRY_COUNT = 4_000_000  # size limit of `EliminationPlan.rows`
# Multiplications per policy. Above these limits, a linear solve for each policy is as fast.
MAX_ELIMINATION_COST = 700_000
MAX_COST_PER_STATE = 600
MAX_CHUNK_ENTRY_COUNT = 2_000_000  # floats held in memory at once
MIN_CHUNK_POLICY_COUNT = 48  # with fewer policies, numpy's call overhead exceeds the arithmetic
# A state's row starts with its expected reward and its probabilities of entering an infinite loop,
# of entering an infinite loop with negative reward, and of leaving the chain in any way.
REWARD_COLUMN, LOOP_COLUMN, NEGATIVE_LOOP_COLUMN, EXIT_COLUMN = SUMMARY_COLUMNS = range(4)


class EliminationStep(NamedTuple):
    """The indices of the matrix entries that the elimination of one state reads and updates."""

    row_entries: IntArray  # the state's row: `SUMMARY_COLUMNS`, then its outgoing edges
    incoming_entries: IntArray  # the edges that lead to the state
    target_entries: IntArray  # [incoming edge, row entry]: the entry that gains their product


class EliminationPlan(NamedTuple):
    """A world's initial matrix rows and state elimination order, shared by all its policies."""

    states: IntArray  # the decision states
    rows: FloatArray  # indexed by [position in `states`, column, action]
    start_probability: FloatArray  # indexed by position in `states`
    entry_count: int  # counts the initial rows, then the start row, then the fill-in
    steps: list[EliminationStep]


@synchronized_lru_cache(4)
def build_elimination_plan(world: World) -> EliminationPlan | None:
    """Return the cached order and matrix indices for Gaussian elimination of `world`'s states.

    Return None if the plan exceeds the size or cost limits.
    """
    states = np.flatnonzero(world.decision_state_mask)
    compact_index = np.cumsum(world.decision_state_mask) - 1
    source, action, outcome = np.nonzero(world.continuation_probability[states])
    target = compact_index[world.table.next_state[states[source], action, outcome]]
    edges, edge_index = np.unique(source * len(states) + target, return_inverse=True)
    edge_sources, edge_targets = np.divmod(edges, len(states))
    columns = (
        len(SUMMARY_COLUMNS) + np.arange(len(edges)) - np.searchsorted(edge_sources, edge_sources)
    )
    width = int(columns.max(initial=EXIT_COLUMN)) + 1
    if len(states) * width * world.n_actions > MAX_ENTRY_COUNT:
        return None

    rows = np.zeros((len(states), width, world.n_actions))
    rows[:, REWARD_COLUMN] = world.expected_reward[states]
    rows[:, EXIT_COLUMN] = world.termination_probability[states]
    np.add.at(
        rows,
        (source, columns[edge_index], action),
        world.continuation_probability[states[source], action, outcome],
    )

    # The start is one more row, with an edge to each start state.
    start_probability = world.start_probability[states]
    start_offset = len(states) * width + len(SUMMARY_COLUMNS)
    edge_entries: list[dict[int, int]] = [{} for _ in states]
    for source_state, target_state, column in zip(
        edge_sources.tolist(), edge_targets.tolist(), columns.tolist(), strict=True
    ):
        if target_state != source_state:  # a self-loop only delays the other transitions
            edge_entries[source_state][target_state] = source_state * width + column
    edge_entries.append(
        {state: start_offset + state for state in np.flatnonzero(start_probability).tolist()}
    )
    schedule = _schedule_eliminations(edge_entries, width, start_offset + len(states))
    return schedule and EliminationPlan(states, rows, start_probability, *schedule)


def _schedule_eliminations(
    edge_entries: list[dict[int, int]], width: int, entry_count: int
) -> tuple[int, list[EliminationStep]] | None:
    """Order the eliminations, cheapest state first (Markowitz's rule).

    `edge_entries[source][target]` is an edge's entry index, and is modified in place. Its last row
    is the start, which is never eliminated. Return the final entry count and the steps, or None if
    the cost would exceed the budget.
    """
    predecessors: list[set[int]] = [set() for _ in edge_entries]
    for source, row in enumerate(edge_entries):
        for target in row:
            predecessors[target].add(source)

    def estimate_cost(state: int) -> int:
        return len(predecessors[state]) * (len(edge_entries[state]) + len(SUMMARY_COLUMNS))

    def get_summary_entries(state: int) -> range:
        return range(state * width, state * width + len(SUMMARY_COLUMNS))

    queue = sorted((estimate_cost(state), state) for state in range(len(edge_entries) - 1))
    steps: list[EliminationStep] = []
    eliminated_states: set[int] = set()
    cost_budget = min(
        MAX_ELIMINATION_COST, MAX_COST_PER_STATE * max(len(edge_entries), MAX_DENSE_STATE_COUNT)
    )
    while queue:
        cost, state = heapq.heappop(queue)
        if state in eliminated_states or cost != estimate_cost(state):
            continue
        cost_budget -= cost
        # Stop early: the remaining states cost on average at least a third as much as this one.
        if cost * (len(edge_entries) - len(eliminated_states)) > 3 * cost_budget:
            return None
        eliminated_states.add(state)
        outgoing_entries, incoming_entries, target_entries = edge_entries[state], [], []
        for source in sorted(predecessors[state]):
            row = edge_entries[source]
            incoming_entries.append(row.pop(state))
            for target in outgoing_entries:
                if target not in row and target != source:  # fill-in
                    row[target], entry_count = entry_count, entry_count + 1
                    predecessors[target].add(source)
            updated_edges = [row.get(target, -1) for target in outgoing_entries]
            target_entries.append([*get_summary_entries(source), *updated_edges])
        for target in outgoing_entries:
            predecessors[target].remove(state)
        for neighbor in (predecessors[state] | outgoing_entries.keys()) - {len(edge_entries) - 1}:
            heapq.heappush(queue, (estimate_cost(neighbor), neighbor))
        if incoming_entries:
            row_entries = [*get_summary_entries(state), *outgoing_entries.values()]
            entries = row_entries, incoming_entries, target_entries
            steps.append(
                EliminationStep(*(np.array(indices, dtype=np.intp) for indices in entries))
            )
    # Self-loops are written to one extra entry (index -1), whose value is never used.
    return entry_count + 1, steps


def evaluate_by_elimination(plan: EliminationPlan, actions: IntArray, gamma: float) -> FloatArray:
    """Evaluate deterministic policies by Gaussian elimination of the states, following `plan`.

    `actions` is indexed by [policy, state]. Return an array with one row per policy, whose
    `SUMMARY_COLUMNS` are the expected return from the start and the probabilities of an infinite
    loop, of an infinite loop with nonzero reward, and of any exit. The return is invalid if a loop
    with nonzero reward is possible. Discounting counts as an exit, so at γ < 1 the loop
    probabilities are 0.
    """
    rows = plan.rows.copy()
    rows[:, EXIT_COLUMN] = 1 - gamma + gamma * rows[:, EXIT_COLUMN]
    rows[:, len(SUMMARY_COLUMNS) :] *= gamma
    chunk_count = -(-len(actions) * plan.entry_count // MAX_CHUNK_ENTRY_COUNT)
    chunk_count = min(chunk_count, -(-len(actions) // MIN_CHUNK_POLICY_COUNT))
    chunks = np.array_split(actions[:, plan.states].T, chunk_count, axis=1)
    with np.errstate(over="ignore", invalid="ignore"):
        return np.concatenate([_run_elimination(plan, rows, chunk) for chunk in chunks])


def _run_elimination(
    plan: EliminationPlan, rows: FloatArray, policy_actions: IntArray
) -> FloatArray:
    """Return the result of `evaluate_by_elimination` for one chunk of policies.

    `rows` is `plan.rows` after discounting, and `policy_actions` is indexed by [state, policy].
    """
    (state_count, width, action_count), policy_count = rows.shape, policy_actions.shape[1]
    entries, start_offset = np.zeros((plan.entry_count, policy_count)), state_count * width
    one_hot_actions = (policy_actions[:, None, :] == np.arange(action_count)[:, None]).astype(float)
    np.matmul(
        rows, one_hot_actions, out=entries[:start_offset].reshape(state_count, width, policy_count)
    )
    entries[start_offset + len(SUMMARY_COLUMNS) :][:state_count] = plan.start_probability[:, None]

    for row_entries, incoming_entries, target_entries in plan.steps:
        row = entries.take(row_entries, axis=0)
        outflow = np.add.reduce(row[EXIT_COLUMN:])
        if np.count_nonzero(outflow) < policy_count:  # some policy never leaves this state
            loop_mask = outflow == 0
            row[NEGATIVE_LOOP_COLUMN, loop_mask] = row[REWARD_COLUMN, loop_mask] != 0
            row[LOOP_COLUMN, loop_mask] = row[EXIT_COLUMN, loop_mask] = outflow[loop_mask] = 1
        row /= outflow
        updated_entries = entries.take(incoming_entries, axis=0)[:, None] * row
        updated_entries += entries.take(target_entries, axis=0)
        entries[target_entries] = updated_entries
    return entries[start_offset : start_offset + len(SUMMARY_COLUMNS)].T


def is_deterministic(world: World) -> bool:
    """Return whether `world` has one start state, and one outcome for every action."""
    return bool(world.table.probability.shape[2] == np.count_nonzero(world.start_probability) == 1)


def evaluate_by_rollout(
    world: World, actions: IntArray, gamma: float
) -> tuple[FloatArray, BoolArray]:
    """Return each policy's start value in a deterministic world, and whether it loops forever.

    `actions` is indexed by [policy, state]. Loops are found by Brent's cycle detection: a rollout
    saves its state after windows of 1, 2, 4, ... steps, and is in a loop if it returns to the saved
    state.
    """
    reward, next_states = world.table.reward.ravel(), world.table.next_state.ravel()
    terminated = world.table.terminated.ravel()
    values, is_improper = np.zeros(len(actions)), np.zeros(len(actions), dtype=bool)
    active_indices, state = np.arange(len(actions)), np.full(len(actions), world.start_state)
    step_count, window_length = 0, 1
    while len(active_indices):
        saved_state, window_start_step = state, step_count
        window_return = np.zeros(len(active_indices))
        while len(active_indices) and step_count < window_start_step + window_length:
            pair_index = state * world.n_actions + actions[active_indices, state]
            window_return += gamma**step_count * reward[pair_index]
            state, step_count = next_states[pair_index], step_count + 1
            terminated_mask = terminated[pair_index]
            if (done_mask := terminated_mask | (state == saved_state)).any():
                cycle_mask = done_mask & ~terminated_mask
                window_return[cycle_mask] = _compute_cycle_value(
                    window_return[cycle_mask], gamma, step_count - window_start_step
                )
                is_improper[active_indices[cycle_mask]] = True
                values[active_indices[done_mask]] += window_return[done_mask]
                active_indices, state, saved_state, window_return = (
                    array[~done_mask]
                    for array in (active_indices, state, saved_state, window_return)
                )
        values[active_indices] += window_return
        window_length *= 2
    return values, is_improper


def _compute_cycle_value(cycle_return: FloatArray, gamma: float, cycle_length: int) -> FloatArray:
    """Return the value of repeating a cycle forever, given the return of one repetition.

    At γ = 1 any nonzero return gives -∞, because `validate_bounded_values` rejects a world that has
    a loop with positive reward.
    """
    if gamma == 1:
        return np.where(cycle_return == 0, 0.0, -np.inf)
    # The divisor is 1 - γ^cycle_length, computed without cancellation.
    return cycle_return / ((1 - gamma) * float(np.sum(gamma ** np.arange(cycle_length))))


def compute_start_values(world: World, actions: IntArray, gamma: float) -> FloatArray:
    """Return the expected return from the start of each policy in `actions[policy, state]`."""
    return _evaluate_batch(world, actions, gamma)[0]


def evaluate_policies(
    world: World, actions: IntArray, gamma: float
) -> tuple[FloatArray, BoolArray]:
    """Return each policy's start value, and whether it is improper (may never terminate).

    `actions` is indexed by [policy, state].
    """
    values, is_improper = _evaluate_batch(world, actions, gamma)
    if world.is_continuing:
        return values, np.ones(len(values), dtype=bool)
    if is_improper is None:  # elimination detects loops only at γ = 1
        return values, evaluate_policies(world, actions, 1.0)[1]
    return values, is_improper


def _evaluate_batch(
    world: World, actions: IntArray, gamma: float
) -> tuple[FloatArray, BoolArray | None]:
    """Return each policy's start value, and whether it is improper (may never terminate).

    The policies are evaluated by rollout in a deterministic world, by state elimination in a large
    batch, or else one at a time. After elimination at γ < 1, the second result is None.
    """
    if is_deterministic(world):
        return evaluate_by_rollout(world, actions, gamma)
    min_batch_size = MIN_BATCH_SIZE if world.is_small else MIN_LARGE_WORLD_BATCH_SIZE
    plan = build_elimination_plan(world) if len(actions) >= min_batch_size else None
    if plan:
        summaries = evaluate_by_elimination(plan, actions, gamma)
        if np.isfinite(summaries).all():
            values = np.where(
                summaries[:, NEGATIVE_LOOP_COLUMN] > 0, -np.inf, summaries[:, REWARD_COLUMN]
            )
            return values, summaries[:, LOOP_COLUMN] > 0 if gamma == 1 else None
    policies = [policy.tobytes() for policy in _mask_unreachable_actions(world, actions)]
    evaluations = run_in_current_pool(
        partial(_evaluate_single_policy, world, policy, gamma) for policy in policies
    )
    values, is_improper = np.array(evaluations).reshape(-1, 2).T
    return values, is_improper > 0


def _mask_unreachable_actions(world: World, actions: IntArray) -> IntArray:
    """Return `actions` with -1 in the states that each policy never reaches.

    Policies that differ only in those states then share a cache entry.
    """
    reachable_mask = np.tile(world.start_probability > 0, (len(actions), 1))
    policy_index, state = np.nonzero(reachable_mask)
    while len(policy_index):
        action = actions[policy_index, state]
        source, outcome = np.nonzero(world.continuation_probability[state, action])
        next_states = world.table.next_state[state[source], action[source], outcome]
        flat_indices = policy_index[source] * world.n_states + next_states
        policy_index, state = np.divmod(
            np.unique(flat_indices[~reachable_mask.ravel()[flat_indices]]), world.n_states
        )
        reachable_mask[policy_index, state] = True
    return np.where(reachable_mask, actions, -1).astype(np.int16)


@lru_cache(maxsize=512)
def _evaluate_single_policy(world: World, policy: bytes, gamma: float) -> tuple[float, bool]:
    """Return the start value of `policy`, and whether it may never terminate.

    `policy` is the bytes of an int16 array of actions, with -1 in the states that it never reaches.
    """
    actions = np.frombuffer(policy, dtype=np.int16)
    chain = MarkovChain(world, create_deterministic_policy(world, actions))
    return compute_start_value(world, chain.compute_values(gamma)), not chain.can_terminate.all()
