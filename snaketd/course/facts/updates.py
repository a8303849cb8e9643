"""Facts about single updates: the returns in a game, targets, and the estimates that changed."""

import numpy as np

from snaketd.course.lessons.step_state import StepState
from snaketd.course.lessons.templates import fact
from snaketd.formatting import format_compact, format_count

MAX_DISPLAYED_RETURNS = 5


def _compute_visit_returns(step_state: StepState, state: str) -> list[float]:
    """Return the return G of each visit to `state` in the latest game, earliest first."""
    world, returns, tail_return = step_state.world, [], 0.0
    for move in reversed(step_state.get_played_games()[-1].moves):
        tail_return = move.reward + world.gamma * tail_return
        if move.state == step_state.resolve_state(state):
            returns.append(tail_return)
    return returns[::-1]


@fact("visit-returns")
def format_visit_returns(step_state: StepState, state: str) -> str:
    """Format the returns that followed the visits to `state` in the latest game."""
    returns = _compute_visit_returns(step_state, state)
    if len(returns) <= MAX_DISPLAYED_RETURNS:
        return ", ".join(map(format_compact, returns))
    summary = (
        f"{format_count(len(returns), 'return')} that add up to {format_compact(sum(returns))}"
    )
    return f"{format_compact(returns[0])}, {format_compact(returns[1])}, … ({summary})"


@fact("visit-count")
def count_visits(step_state: StepState, state: str) -> int:
    """Return the number of moves from `state` in the latest game."""
    return len(_compute_visit_returns(step_state, state))


@fact("first-visit")
def compute_first_visit_return(step_state: StepState, state: str) -> float:
    """Return the return G of the first visit to `state` in the latest game."""
    return _compute_visit_returns(step_state, state)[0]


@fact("every-visit")
def compute_every_visit_mean(step_state: StepState, state: str) -> float:
    """Return the mean return over all the visits to `state` in the latest game."""
    return float(np.mean(_compute_visit_returns(step_state, state)))


@fact("nudged")
def compute_updated_estimate(
    step_state: StepState, estimate: float, target: float, alpha: float
) -> float:
    """Return `estimate` after one update toward `target` with step size `alpha`."""
    return estimate + alpha * (target - estimate)


@fact("one-step-target")
def compute_one_step_target(step_state: StepState, reward: float, next_value: float) -> float:
    """Return `reward` + γ × `next_value`."""
    return reward + step_state.world.gamma * next_value


@fact("expected-target")
def compute_expected_sarsa_target(
    step_state: StepState,
    reward: float,
    high_value: float,
    low_value: float,
    low_probability: float,
) -> float:
    """Return Expected SARSA's target for two next action values.

    The next value is `low_value` with probability `low_probability`, and `high_value` otherwise.
    """
    expected_value = (1 - low_probability) * high_value + low_probability * low_value
    return reward + step_state.world.gamma * expected_value


@fact("last-delta")
def get_last_td_error(step_state: StepState) -> float:
    """Return the TD error δ of the first agent's latest step, or 0 if it made no update."""
    explanation = step_state.get_snapshot().explanation
    return explanation.changes[0].error if explanation and explanation.changes else 0.0


@fact("states-moved")
def count_updated_states(step_state: StepState) -> int:
    """Return the number of states in which the first agent's estimates have changed."""
    snapshot = step_state.get_snapshot()
    is_updated = (snapshot.estimates != snapshot.settings.initial) & np.isfinite(snapshot.estimates)
    return int((is_updated.any(axis=1) & step_state.world.decision_state_mask).sum())


@fact("actions-tried")
def count_visited_actions(step_state: StepState, state: str) -> int:
    """Return the number of distinct actions that the first agent has taken in `state`."""
    visit_counts = step_state.get_snapshot().visit_counts
    return int(np.count_nonzero(visit_counts[step_state.resolve_state(state)]))
