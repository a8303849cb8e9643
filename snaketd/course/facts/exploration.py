"""Lesson facts about ε-greedy and Boltzmann policies: action probabilities, values and paths.

"The exact Q" is that of the lesson's policy, which is Q* by default.
"""

from functools import lru_cache

import numpy as np

from snaketd.array_types import FloatArray
from snaketd.chart import Chart, Series
from snaketd.course.lessons.step_state import StepState
from snaketd.course.lessons.templates import fact
from snaketd.formatting import format_compact
from snaketd.rendering.terminal.world_renderer import get_renderer
from snaketd.solvers.on_policy_fixed_point import FixedPoint, compute_epsilon_greedy_fixed_point
from snaketd.solvers.policies import create_boltzmann_policy, create_epsilon_greedy_policy
from snaketd.solvers.policy_evaluation import compute_start_value, evaluate_policy
from snaketd.training.evaluation import get_greedy_actions
from snaketd.training.inspection.policy_path import find_policy_path
from snaketd.worlds.world import World

TEMPERATURES = np.array([0.1, 0.2, 0.5, 1, 2, 5, 10, 20])
EPSILONS = np.array([0, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2])


def _build_epsilon_greedy_policy(step_state: StepState, epsilon: float) -> FloatArray:
    return create_epsilon_greedy_policy(
        step_state.policy_solution.best, epsilon, step_state.world.action_mask
    )


def _build_boltzmann_policy(step_state: StepState, temperature: float) -> FloatArray:
    return create_boltzmann_policy(
        np.nan_to_num(step_state.policy_solution.q), temperature, step_state.world.action_mask
    )


def _compute_start_value(world: World, policy: FloatArray) -> float:
    return compute_start_value(world, evaluate_policy(world, policy, world.gamma))


def _compute_greedy_probability(step_state: StepState, policy: FloatArray) -> float:
    """Return the probability that `policy` takes a greedy action in the start state."""
    start = step_state.world.start_state
    return float(policy[start, step_state.policy_solution.best[start]].sum())


@fact("epsilon-picks-best")
def compute_epsilon_greedy_probability(step_state: StepState, epsilon: float) -> float:
    """Return the probability that ε-greedy on the exact Q acts greedily in the start state."""
    return _compute_greedy_probability(
        step_state, _build_epsilon_greedy_policy(step_state, epsilon)
    )


@fact("boltzmann-picks-best")
def compute_boltzmann_greedy_probability(step_state: StepState, temperature: float) -> float:
    """Return the probability that Boltzmann on the exact Q acts greedily in the start state."""
    return _compute_greedy_probability(step_state, _build_boltzmann_policy(step_state, temperature))


@fact("epsilon-earns")
def compute_epsilon_greedy_value(step_state: StepState, epsilon: float) -> float:
    """Return the start value of the ε-greedy policy on the exact Q.

    With the optimal values, this is the limit of Q-learning's online return.
    """
    return _compute_start_value(step_state.world, _build_epsilon_greedy_policy(step_state, epsilon))


@fact("boltzmann-earns")
def compute_boltzmann_value(step_state: StepState, temperature: float) -> float:
    """Return the start value of the Boltzmann policy on the exact Q."""
    return _compute_start_value(step_state.world, _build_boltzmann_policy(step_state, temperature))


@fact("boltzmann-chart")
def build_boltzmann_chart(step_state: StepState, temperature: float) -> Chart:
    """Build a chart of the start state's Boltzmann action probabilities against temperature."""
    world = step_state.world
    policies = [_build_boltzmann_policy(step_state, x) for x in TEMPERATURES]
    probabilities = np.array([policy[world.start_state] for policy in policies])
    tick_positions = np.arange(float(len(TEMPERATURES)))
    series = [
        Series(name, tick_positions, probabilities[:, action])
        for action, name in enumerate(world.action_names)
    ]
    title = "The probability of each action in the start state"
    tick_labels = [*map(format_compact, TEMPERATURES)]
    cursor = float(np.interp(temperature, TEMPERATURES, tick_positions))
    return Chart(title, "T", series, y_range=(0.0, 1.0), x_tick_labels=tick_labels, cursor_x=cursor)


@lru_cache(maxsize=64)
def _solve_on_policy(world: World, epsilon: float) -> FixedPoint:
    return compute_epsilon_greedy_fixed_point(world, world.gamma, epsilon)


def _find_on_policy_path(world: World, epsilon: float) -> list[int]:
    """Return the states visited by acting greedily on the best ε-greedy policy's Q-values."""
    greedy_actions = get_greedy_actions(world, _solve_on_policy(world, epsilon).q)
    return find_policy_path(world, greedy_actions).states


@fact("careful-earns")
def compute_on_policy_value(step_state: StepState, epsilon: float) -> float:
    """Return the start value of the best ε-greedy policy.

    This is the limit of SARSA's online return as α decreases.
    """
    return _solve_on_policy(step_state.world, epsilon).start_value


@fact("careful-gain")
def compute_on_policy_gain(step_state: StepState, epsilon: float) -> float:
    """Return the best ε-greedy policy's start value minus that of ε-greedy on the exact Q."""
    on_policy_value = compute_on_policy_value(step_state, epsilon)
    return on_policy_value - compute_epsilon_greedy_value(step_state, epsilon)


@fact("careful-moves")
def count_on_policy_path_steps(step_state: StepState, epsilon: float) -> int:
    """Count the steps taken by acting greedily on the best ε-greedy policy's Q-values."""
    return len(_find_on_policy_path(step_state.world, epsilon))


@fact("careful-from")
def find_detour_epsilon(step_state: StepState) -> float:
    """Return the smallest ε at which the best ε-greedy policy takes a longer path than at 0.

    Paths follow the greedy actions. The result is found by bisection on [0, 0.5] and rounded to
    four decimals. It is 0.5 if the path never gets longer.
    """
    optimal_length, low, high = len(_find_on_policy_path(step_state.world, 0.0)), 0.0, 0.5
    while high - low > 2e-5:
        middle = (low + high) / 2
        is_longer = len(_find_on_policy_path(step_state.world, middle)) > optimal_length
        low, high = (low, middle) if is_longer else (middle, high)
    return round(high, 4)


@fact("earnings-chart")
def build_online_return_chart(step_state: StepState, epsilon: float) -> Chart:
    """Build a chart of the limiting online return of SARSA and Q-learning against ε."""
    sarsa_values = [compute_on_policy_value(step_state, x) for x in EPSILONS]
    q_learning_values = [compute_epsilon_greedy_value(step_state, x) for x in EPSILONS]
    series = [
        Series("SARSA", EPSILONS, np.array(sarsa_values)),
        Series("Q-learning", EPSILONS, np.array(q_learning_values)),
    ]
    return Chart("The mean return while exploring", "ε", series, cursor_x=epsilon)


@fact("route-chart")
def build_path_chart(step_state: StepState, epsilon: float) -> Chart:
    """Build a chart of the best ε-greedy policy's path on a grid, as height against column."""
    world = step_state.world
    path = _find_on_policy_path(world, epsilon)
    row_count, column_count = get_renderer(world).shape
    last_action = int(_solve_on_policy(world, epsilon).q[path[-1]].argmax())
    final_state = world.get_transitions(path[-1], last_action)[0].next_state
    row, column = np.divmod(np.array([*path, final_state], dtype=float), column_count)
    series = Series("route", column, row_count - 1 - row)
    title = "SARSA's route in the long run: rows above the cliff"
    return Chart(title, "column", [series], y_range=(0.0, row_count - 0.5))
