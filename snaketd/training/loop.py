"""The training loop of every algorithm, compiled or not.

It follows the pseudocode boxes of Sutton and Barto: `run_training_loop` is "loop for each episode",
`run_episode` is "loop for each step of episode", and `take_step` is the body.

Unlike the book's loop, it can stop after any step and resume from `Counters`. The steps that one
call takes in one episode are a segment.

`assume_nonnegative(x)` returns `x`; it is a hint to the compiler. When compiled, `agent.flags` are
constants, so the branches on them cost nothing.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from snaketd.algorithms.common.agent import NO_ACTION, Agent, Transition, get_action_count
from snaketd.algorithms.common.exploration import is_greedy
from snaketd.algorithms.common.jit import assume_nonnegative, jitable
from snaketd.algorithms.common.method import RefreshFn, UpdateFn
from snaketd.algorithms.common.monitor import record_step, should_pause
from snaketd.algorithms.common.schedules import decay_after_episode, decay_after_step
from snaketd.training.sampling import sample_index
from snaketd.training.state import (
    RunState,
    StopCondition,
    Task,
    compute_return_increment,
    record_action_selection,
    record_episode,
    record_greedy_policy,
)

NO_OUTCOME = -1


class AgentFunctions(NamedTuple):
    """The functions through which the loop calls an algorithm, or a user's agent."""

    update: UpdateFn
    refresh: RefreshFn  # does nothing, except with function approximation
    select_action: Callable[[Agent, int], int]


@jitable
def run_training_loop(
    functions: AgentFunctions,
    task: Task,
    agent: Agent,
    run: RunState,
    stop_condition: StopCondition,
) -> bool:
    """Run episodes until `stop_condition` is met. Return whether a monitored run paused first."""
    is_paused = False
    while can_take_step(task, agent, run, stop_condition) and not is_paused:
        remaining_step_count = stop_condition.step_limit - run.progress.counters.step_count
        segment_end = begin_segment(task, agent, run, remaining_step_count)
        is_paused = run_episode(functions, task, agent, run, segment_end)
    return is_paused


@jitable
def run_episode(
    functions: AgentFunctions, task: Task, agent: Agent, run: RunState, segment_end: int
) -> bool:
    """Start or resume an episode, until it terminates, pauses or reaches step `segment_end`.

    `segment_end` is at most the step limit, so it also ends a truncated episode. Return whether a
    monitored run met its pause condition.
    """
    counters, memory = run.progress.counters, run.memory
    episode_return = run.progress.episode_return[0]
    state, action, episode_step = counters.state, counters.action, counters.episode_step
    while True:
        episode_step += 1
        transition = take_step(
            functions, task, agent, memory, state, action, episode_step, NO_OUTCOME
        )
        episode_return += record_step_statistics(task, agent, run, transition, episode_step)
        state, action = transition.next_state, transition.next_action  # S ← S', A ← A'
        is_paused = agent.flags.is_monitored and should_pause(agent.monitor, task.pause_condition)
        if transition.terminated or episode_step == segment_end or is_paused:
            break

    segment_length = episode_step - counters.episode_step
    counters.state, counters.action, counters.episode_step = state, action, episode_step
    run.progress.episode_return[0] = episode_return
    end_segment(task, agent, run, segment_length, transition.terminated)
    return is_paused


@jitable
def take_step(
    functions: AgentFunctions,
    task: Task,
    agent: Agent,
    memory: Any,
    state: int,
    action: int,
    episode_step: int,
    outcome: int,
) -> Transition:
    """Take step number `episode_step` of the episode, and update the agent.

    `action` is NO_ACTION unless it is already selected. `outcome` is NO_OUTCOME, unless
    `batch_loop` has already sampled R and S' and passes their index in the outcome table.
    """
    flags, dynamics, state = agent.flags, task.dynamics, assume_nonnegative(state)

    # Choose A from S.
    if action == NO_ACTION:
        action = sample_action(functions, task, agent, memory, state)
    action = assume_nonnegative(action)

    # Take action A, observe R and S'.
    if outcome == NO_OUTCOME:
        outcome = sample_outcome(task, agent, state, action)
    outcome = assume_nonnegative(outcome)
    reward, next_state = dynamics.reward[outcome], assume_nonnegative(dynamics.next_state[outcome])
    terminated = dynamics.terminated[outcome]
    truncated = episode_step == task.max_steps and not terminated
    if flags.is_monitored:
        record_step(agent.monitor, state, outcome, episode_step)

    # Choose A' from S', if the target uses A'.
    next_action = NO_ACTION
    if flags.needs_next_action and not terminated:
        next_action = assume_nonnegative(sample_action(functions, task, agent, memory, next_state))

    # Q(S,A) ← Q(S,A) + α [target - Q(S,A)]
    transition = Transition(state, action, reward, next_state, next_action, terminated, truncated)
    update_agent(functions.update, agent, memory, transition)
    return transition


@jitable
def sample_action(
    functions: AgentFunctions, task: Task, agent: Agent, memory: Any, state: int
) -> int:
    """Sample an action from the fixed policy if there is one, and otherwise from the agent."""
    if agent.flags.uses_fixed_policy:  # sample_index returns state × action_count + action
        return sample_index(agent, task.policy, state) - state * get_action_count(agent)
    functions.refresh(agent, memory, state)
    action = functions.select_action(agent, state)
    if agent.flags.is_monitored:  # the step that takes this action reads the flag
        agent.monitor.last_step.is_next_exploratory = 0 if is_greedy(agent, state, action) else 1
    return action


@jitable
def sample_outcome(task: Task, agent: Agent, state: int, action: int) -> int:
    """Sample the result of `action`, as an index into the flattened outcome table."""
    pair_index = assume_nonnegative(state * get_action_count(agent) + action)
    return (
        sample_index(agent, task.dynamics.outcomes, pair_index)
        if agent.flags.is_stochastic
        else pair_index
    )


@jitable
def update_agent(update_fn: UpdateFn, agent: Agent, memory: Any, transition: Transition) -> None:
    """Apply `update_fn` to `transition`, then decay the per-step schedules."""
    if agent.flags.is_prediction:  # state values are a table with one column
        state, _, reward, next_state, _, terminated, truncated = transition
        transition = Transition(state, 0, reward, next_state, 0, terminated, truncated)
    update_fn(agent, memory, transition)
    if agent.flags.has_step_decay:
        decay_after_step(agent)


@jitable
def can_take_step(task: Task, agent: Agent, run: RunState, stop_condition: StopCondition) -> bool:
    """Return whether `run` is short of `stop_condition`, and has space to store a step.

    If an episode has filled the memory, the trainer enlarges the memory and resumes.
    """
    counters = run.progress.counters
    is_buffer_full = agent.flags.stores_episode and counters.episode_step == task.capacity
    return bool(
        counters.step_count < stop_condition.step_limit
        and counters.episode_count < stop_condition.episode_limit
        and not is_buffer_full
    )


@jitable
def begin_segment(task: Task, agent: Agent, run: RunState, max_step_count: int) -> int:
    """Start an episode if none is in progress. Return the number of the segment's last step.

    The segment has at most `max_step_count` steps.
    """
    counters = run.progress.counters
    if counters.episode_step == 0:  # initialize S
        start_index = (
            assume_nonnegative(sample_index(agent, task.start_distribution, 0))
            if task.start_distribution.width > 1
            else 0
        )
        counters.state = task.start_state[start_index]
        counters.action = task.start_action[start_index]
        if agent.flags.is_monitored:
            agent.monitor.last_step.is_next_exploratory = 0
    segment_end: int = min(counters.episode_step + max_step_count, task.max_steps)
    return min(segment_end, task.capacity) if agent.flags.stores_episode else segment_end


@jitable
def end_segment(task: Task, agent: Agent, run: RunState, step_count: int, terminated: bool) -> None:
    """Count the segment's steps. If its episode has ended, decay the schedules and record it."""
    run.progress.counters.step_count += step_count
    if terminated or run.progress.counters.episode_step == task.max_steps:
        decay_after_episode(agent)
        record_episode(agent, run.progress, not terminated)
        episode_count = assume_nonnegative(run.progress.counters.episode_count)
        if (
            episode_count < len(task.evaluation_indices)
            and task.evaluation_indices[episode_count] >= 0
        ):
            record_greedy_policy(agent, run.progress, task.evaluation_indices[episode_count])


@jitable
def record_step_statistics(
    task: Task, agent: Agent, run: RunState, transition: Transition, episode_step: int
) -> float:
    """Return the step's addition to the episode's return, and update the action statistics.

    Those statistics count selections of `task.counted_action`, for an experiment that measures
    them.
    """
    if agent.flags.counts_action and transition.state == task.counted_state:
        record_action_selection(run.progress, transition.action == task.counted_action)
    return compute_return_increment(agent, run.progress, transition.reward, episode_step)
