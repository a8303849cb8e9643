"""Facts about off-policy learning and experience replay."""

import numpy as np

from snaketd.array_types import FloatArray
from snaketd.chart import Chart, Series
from snaketd.course.lessons.step_state import StepState
from snaketd.course.lessons.templates import fact
from snaketd.solvers.optimal import compute_random_policy_value
from snaketd.solvers.policies import create_uniform_policy
from snaketd.training.configuration import create_settings
from snaketd.training.inspection.policy_path import find_policy_path
from snaketd.training.online_agent import OnlineAgent


@fact("random-earns")
def compute_random_policy_start_value(step_state: StepState) -> float:
    """Return the start value of the uniform random policy."""
    return compute_random_policy_value(step_state.world, step_state.world.gamma)


@fact("route-ratio")
def compute_importance_ratio(step_state: StepState, step_count: int) -> float:
    """Return the importance sampling ratio Π π/b over the first `step_count` steps of a path.

    The path starts in the start state and is greedy for the lesson's policy π. The behavior policy
    b is uniform.
    """
    actions = step_state.policy_solution.policy
    states = find_policy_path(step_state.world, actions).states[:step_count]
    pairs = states, actions[states]
    behavior_policy = create_uniform_policy(step_state.world)
    return float(np.prod(step_state.policy_probabilities[pairs] / behavior_policy[pairs]))


def _compute_replayed_values(step_state: StepState, pass_count: int) -> FloatArray:
    """Return max Q by state after `pass_count` Q-learning passes (α = 1) over the latest game."""
    settings = create_settings(
        step_state.world, "q-learning", {"alpha": 1, "initial": 0, "epsilon": 0}
    )
    agent = OnlineAgent(step_state.world, settings)
    for move in step_state.get_played_games()[-1].moves * pass_count:
        agent.update(move.state, move.action, move.reward, move.next_state, move.terminated)
    return np.asarray(agent.Q_table.max(axis=1))


@fact("replayed-value")
def compute_replayed_start_value(step_state: StepState, pass_count: int) -> float:
    """Return max Q(start, ·) after `pass_count` Q-learning passes over the latest game."""
    return float(_compute_replayed_values(step_state, pass_count)[step_state.world.start_state])


@fact("replay-chart")
def build_replay_chart(step_state: StepState, pass_count: int) -> Chart:
    """Build a chart of the exact values and the estimates from replaying the latest game."""
    states = np.flatnonzero(step_state.world.decision_state_mask)
    estimates = _compute_replayed_values(step_state, pass_count)
    series = [
        Series("true value", states.astype(float), step_state.policy_solution.values[states]),
        Series("learnt from your game", states.astype(float), estimates[states]),
    ]
    return Chart("The value of each cell", "cell", series, y_range=(0.0, 1.0))
