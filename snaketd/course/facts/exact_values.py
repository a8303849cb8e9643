"""Lesson facts that the exact solver computes for the lesson's world and policy."""

import numpy as np

from snaketd.course.lessons.step_state import StepState
from snaketd.course.lessons.templates import fact
from snaketd.games.game import check_action_available
from snaketd.solvers.optimal import solve_optimal
from snaketd.solvers.policies import parse_policy_mapping
from snaketd.solvers.policy_evaluation import compute_start_value, evaluate_policy


@fact("gamma")
def get_gamma(step_state: StepState) -> float:
    """Return the world's discount factor."""
    return step_state.world.gamma


@fact("best")
def get_optimal_value(step_state: StepState, state: str = "") -> float:
    """Return the optimal value of `state`, or by default the optimal start value."""
    solution = step_state.optimal_solution
    return (
        float(solution.values[step_state.resolve_state(state)]) if state else solution.start_value
    )


@fact("value")
def get_policy_value(step_state: StepState, state: str = "") -> float:
    """Return the exact V(state) of the lesson's policy, or by default its start value."""
    solution = step_state.policy_solution
    return (
        float(solution.values[step_state.resolve_state(state)]) if state else solution.start_value
    )


@fact("action-value")
def get_action_value(step_state: StepState, state: str, action: str) -> float:
    """Return the exact Q(state, action) of the lesson's policy."""
    return float(step_state.policy_solution.q[_parse_state_action(step_state, state, action)])


@fact("reward")
def get_expected_reward(step_state: StepState, state: str, action: str) -> float:
    """Return the expected reward of `action` in `state`."""
    return float(step_state.world.expected_reward[_parse_state_action(step_state, state, action)])


@fact("is-best")
def is_optimal_action(step_state: StepState, state: str, action: str) -> bool:
    """Return whether `action` is optimal in `state`."""
    return bool(step_state.optimal_solution.best[_parse_state_action(step_state, state, action)])


@fact("improves")
def is_greedy_action(step_state: StepState, state: str, action: str) -> bool:
    """Return whether `action` is greedy in `state` for the lesson policy's exact Q-values."""
    return bool(step_state.policy_solution.best[_parse_state_action(step_state, state, action)])


@fact("best-action")
def get_optimal_action_name(step_state: StepState, state: str = "start") -> str:
    """Return the name of an optimal action in `state`."""
    action = int(step_state.optimal_solution.policy[step_state.resolve_state(state)])
    return step_state.world.action_names[action]


@fact("walk-return")
def compute_constant_policy_value(step_state: StepState, action: str) -> float:
    """Return the start value of the policy that always takes `action`."""
    world = step_state.world
    policy = parse_policy_mapping(world, {"*": action})
    return compute_start_value(world, evaluate_policy(world, policy, world.gamma))


@fact("first-gamma")
def find_min_gamma(step_state: StepState, state: str, action: str) -> float:
    """Return the smallest γ in 0.1, 0.2, ..., 1 at which `action` is optimal, or else ∞."""
    state_action = _parse_state_action(step_state, state, action)
    for gamma in (tenths / 10 for tenths in range(1, 11)):
        if solve_optimal(step_state.world, gamma).best[state_action]:
            return gamma
    return np.inf


@fact("states")
def count_decision_states(step_state: StepState) -> int:
    """Return the number of states in which an action is taken."""
    return int(np.count_nonzero(step_state.world.decision_state_mask))


def _parse_state_action(step_state: StepState, state: str, action: str) -> tuple[int, int]:
    state_action = step_state.resolve_state(state), step_state.world.parse_action(action)
    check_action_available(step_state.world, *state_action)
    return state_action
