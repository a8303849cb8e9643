"""Lesson facts about the agents in training. `agent_number` is 1 (the first) or 2."""

from snaketd.course.lessons.step_state import StepState
from snaketd.course.lessons.templates import fact


@fact("steps")
def get_step_count(step_state: StepState, agent_number: int = 1) -> int:
    """Return the agent's number of steps, or of sweeps for a dynamic programming method."""
    return step_state.get_snapshot(agent_number).step_count


@fact("episodes")
def get_episode_count(step_state: StepState, agent_number: int = 1) -> int:
    """Return the number of episodes that the agent has finished."""
    return step_state.get_snapshot(agent_number).episode_count


@fact("estimate")
def get_value_estimate(step_state: StepState, state: str, agent_number: int = 1) -> float:
    """Return the agent's estimate of V(state), or max Q(state, ·) if it learns action values."""
    snapshot, state_index = step_state.get_snapshot(agent_number), step_state.resolve_state(state)
    if snapshot.planner_values is not None:
        return float(snapshot.planner_values[state_index])
    row = snapshot.estimates[state_index]
    return float(row[0] if len(row) == 1 else row[snapshot.world.action_mask[state_index]].max())


@fact("error")
def get_rms_error(step_state: StepState, agent_number: int = 1) -> float:
    """Return the RMS error of the agent's estimates against the exact values."""
    return step_state.get_snapshot(agent_number).rms_error


@fact("worth")
def get_greedy_policy_value(step_state: StepState, agent_number: int = 1) -> float:
    """Return the greedy policy's exact start value, or a prediction agent's estimate of it."""
    return step_state.get_snapshot(agent_number).policy_value.value


@fact("converged")
def has_converged(step_state: StepState, agent_number: int = 1) -> bool:
    """Return whether the agent is a dynamic programming method that has converged."""
    return step_state.get_snapshot(agent_number).has_converged
