"""Construction of the training loop's inputs from a world and settings."""

from collections.abc import Sequence

import numpy as np

from snaketd.algorithms.common.agent import (
    MAX_UNROLLED_ACTION_COUNT,
    NO_ACTION,
    Hyperparameters,
    LoopFlags,
)
from snaketd.algorithms.common.memory import MemoryContext
from snaketd.algorithms.common.monitor import PauseCondition, create_monitor
from snaketd.algorithms.common.rng import BUFFER_SIZE, BUFFER_START
from snaketd.algorithms.config.fixed_policy import get_policy_probabilities
from snaketd.algorithms.config.settings import Settings, get_schedules
from snaketd.array_types import FloatArray
from snaketd.training.sampling import MAX_INTERLEAVED_ACTION_COUNT, build_alias_table, get_dynamics
from snaketd.training.state import Counters, Progress, RunState, Task
from snaketd.worlds.world import World

NO_LIMIT = 2**62


def get_fixed_policy(world: World, settings: Settings) -> FloatArray | None:
    """Return the action probabilities of the `policy` option, or None if it is unused."""
    return (
        get_policy_probabilities(world, settings.gamma, settings.policy)
        if settings.policy
        else None
    )


def create_loop_flags(world: World, settings: Settings, is_monitored: bool) -> LoopFlags:
    algorithm = settings.algorithm
    exploration, step_size = get_schedules(settings)
    can_unroll = not world.has_unavailable_actions and world.n_actions <= MAX_UNROLLED_ACTION_COUNT
    return LoopFlags(
        algorithm=algorithm,
        unrolled_action_count=world.n_actions if can_unroll else 0,
        needs_next_action=algorithm.needs_next_action and not settings.method.is_prediction,
        stores_episode=algorithm.stores_episode,
        uses_fixed_policy=settings.policy is not None,
        is_prediction=settings.method.is_prediction,
        uses_boltzmann=settings.epsilon is None,
        uses_visit_step_size=step_size.visit_offset > 0,
        has_step_decay=any(item.to_decay().step_factor < 1 for item in (exploration, step_size)),
        is_stochastic=world.max_outcome_count > 1,
        is_continuing=world.is_continuing,
        is_approximate=algorithm.is_approximate,
        variant_id=algorithm.variant_id,
        is_monitored=is_monitored,
        uses_demonstrations=False,
    )


def should_interleave(flags: LoopFlags, run: RunState) -> bool:
    """Return whether runs like `run` train faster with their steps interleaved than in sequence.

    An algorithm with extra state (`run.memory`) already has independent work to overlap, and a
    fixed policy has no branches to mispredict. Monitored runs, and worlds with many or unavailable
    actions, are never interleaved.
    """
    is_simple_loop = run.memory is None and not (flags.is_monitored or flags.uses_fixed_policy)
    return is_simple_loop and 0 < flags.unrolled_action_count <= MAX_INTERLEAVED_ACTION_COUNT


def create_hyperparameters(settings: Settings) -> Hyperparameters:
    exploration, step_size = get_schedules(settings)
    return Hyperparameters(
        gamma=settings.effective_gamma,
        return_gamma=settings.gamma,
        lambda_=settings.lambda_ or 0.0,
        n=settings.n or 0,
        visit_offset=step_size.visit_offset,
        uses_replacing_traces=settings.traces == "replacing",
        exploration_decay=exploration.to_decay(),
        step_size_decay=step_size.to_decay(),
    )


def create_memory_context(
    world: World, settings: Settings, capacity: int, episode_step: int = 0
) -> MemoryContext:
    column_count = 1 if settings.method.is_prediction else world.n_actions
    return MemoryContext(world, settings, world.n_states, column_count, capacity, episode_step)


def create_run_state(
    world: World,
    settings: Settings,
    is_monitored: bool,
    bucket_count: int,
    capacity: int,
    target_count: int,
    evaluation_count: int,
) -> RunState:
    """Return the state of a run before its first step, with an unseeded random generator.

    It has space for a learning curve of `bucket_count` points, an episode of `capacity` steps,
    `target_count` recorded update targets and `evaluation_count` greedy policies.
    """
    context = create_memory_context(world, settings, capacity)
    # Buckets merge in pairs, so their number is even.
    curve = np.zeros((4 if is_monitored else 2, bucket_count + bucket_count % 2))
    policies = np.zeros((evaluation_count, world.n_states), dtype=np.int16)
    return RunState(
        q=context.create_table(0.0 if settings.method.is_actor else settings.initial or 0.0),
        visit_counts=np.zeros(context.table_shape, dtype=np.int64),
        rng=np.zeros(BUFFER_START + BUFFER_SIZE, dtype=np.uint64),
        schedule_values=np.array([schedule.start for schedule in get_schedules(settings)]),
        action_weights=np.zeros(world.n_actions),
        monitor=create_monitor(world.n_states if is_monitored else 1, target_count),
        memory=settings.algorithm.create_memory(context),
        progress=Progress(policies, curve, Counters(), np.zeros(2 if world.is_continuing else 1)),
    )


def create_task(
    world: World, settings: Settings, capacity: int, evaluation_episodes: Sequence[int]
) -> Task:
    """Return the dynamics, start distribution and limits that all runs of a trainer share."""
    if settings.method.exploring_starts:
        states, actions = np.nonzero(world.action_mask & world.decision_state_mask[:, None])
        probabilities = np.ones(len(states))
    else:
        states = np.flatnonzero(world.start_probability)
        actions, probabilities = np.full(len(states), NO_ACTION), world.start_probability[states]
    policy = get_fixed_policy(world, settings)
    evaluation_indices = np.full(max(evaluation_episodes, default=-1) + 1, -1, dtype=np.int8)
    evaluation_indices[list(evaluation_episodes)] = range(len(evaluation_episodes))
    return Task(
        dynamics=get_dynamics(world),
        start_distribution=build_alias_table(probabilities[None, :]),
        start_state=states.astype(np.int64),
        start_action=actions.astype(np.int64),
        policy=build_alias_table(np.ones((1, 1)) if policy is None else policy),
        max_steps=settings.max_steps or NO_LIMIT,
        capacity=capacity,
        pause_condition=PauseCondition(np.zeros(world.table.probability.size, dtype=bool)),
        evaluation_indices=evaluation_indices,
    )
