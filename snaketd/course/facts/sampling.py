"""Facts about estimating the start state's expected rewards from samples."""

from collections import defaultdict
from statistics import fmean

import numpy as np

from snaketd import validation
from snaketd.array_types import FloatArray
from snaketd.chart import Chart, Series
from snaketd.course.lessons.step_state import StepState
from snaketd.course.lessons.templates import fact, format_fact_value
from snaketd.errors import InputError
from snaketd.games.game import get_available_actions
from snaketd.worlds.world import World, WorldTransition

MAX_SAMPLE_COUNT = 10_000
MAX_EXACT_SAMPLE_COUNT = 256
MAX_DISTINCT_SUMS = 2000  # limits the size of an exact distribution of summed rewards


@fact("your-tries")
def format_player_rewards(step_state: StepState, action: str) -> str:
    """Format the rewards that the student has received for `action`, and their mean."""
    action_index = step_state.world.parse_action(action)
    rewards = [move.reward for move in _get_player_moves(step_state) if move.action == action_index]
    if not rewards:
        return "not tried"
    rewards_text = ", ".join(map(format_fact_value, rewards[:8])) + ", …" * (len(rewards) > 8)
    return f"{rewards_text} (average {format_fact_value(fmean(rewards))})"


@fact("your-tries-chart")
def build_player_mean_chart(step_state: StepState) -> Chart:
    """Build a chart of each action's mean reward after each of the student's moves.

    The mean is NaN until the action has been taken.
    """
    moves, series = _get_player_moves(step_state), []
    for action, name in enumerate(step_state.world.action_names):
        rewards, means = [], [np.nan]
        for move in moves:
            if move.action == action:
                rewards.append(move.reward)
            means.append(fmean(rewards) if rewards else np.nan)
        series.append(Series(name, np.arange(len(means), dtype=float), np.array(means)))
    tick_labels = [str(move_count) for move_count in range(len(moves) + 1)]
    return Chart("Your average reward so far", "tries", series, x_tick_labels=tick_labels)


@fact("tried-mean")
def compute_sample_mean(step_state: StepState, action: str, sample_count: int) -> float:
    """Return the mean of `sample_count` sampled rewards of `action` in the start state."""
    action_index = step_state.world.parse_action(action)
    return float(_compute_running_means(step_state, action_index, sample_count)[-1])


@fact("tries-chart")
def build_sample_mean_chart(step_state: StepState, sample_count: int) -> Chart:
    """Build a chart of each action's running mean reward and its expected reward."""
    world, series, reference_lines = step_state.world, [], {}
    for action in get_available_actions(world, world.start_state):
        name = world.action_names[action]
        means = _compute_running_means(step_state, action, sample_count)
        series.append(Series(name, np.arange(1.0, sample_count + 1), means))
        reference_lines[f"true {name}"] = float(world.expected_reward[world.start_state, action])
    return Chart("The average reward so far", "tries", series, reference_lines=reference_lines)


@fact("spotting-percent")
def compute_correct_ranking_percent(step_state: StepState, sample_count: int) -> float:
    """Return the exact probability, in percent, that sample means rank two actions correctly.

    Each of the start state's two actions is sampled `sample_count` times. A tie is not correct.
    """
    world = step_state.world
    if len(actions := get_available_actions(world, world.start_state)) != 2:
        raise InputError(f"the start state must have 2 actions, not {len(actions)}")
    actions.sort(key=lambda action: world.expected_reward[world.start_state, action])
    worse_distribution, better_distribution = (
        _compute_sum_distribution(world, action, sample_count) for action in actions
    )
    return 100 * sum(
        p * q
        for better_sum, p in better_distribution.items()
        for worse_sum, q in worse_distribution.items()
        if better_sum > worse_sum
    )


@fact("tries-needed")
def find_required_sample_count(step_state: StepState, percent: float) -> float:
    """Return the smallest sample count in 1, 2, 4, ... that identifies the better action.

    The sample means of the start state's two actions must be in the correct order with a
    probability of at least `percent` percent. The result is ∞ if `MAX_EXACT_SAMPLE_COUNT` samples
    per action are not enough.
    """
    for sample_count in (1 << power for power in range(MAX_EXACT_SAMPLE_COUNT.bit_length())):
        if compute_correct_ranking_percent(step_state, sample_count) >= percent:
            return sample_count
    return np.inf


def _get_player_moves(step_state: StepState) -> list[WorldTransition]:
    return [move for game in step_state.games for move in game.moves]


def _compute_running_means(step_state: StepState, action: int, sample_count: int) -> FloatArray:
    """Sample rewards of `action` in the start state, and return their running mean.

    The samples depend only on the seed and `action`, so a larger `sample_count` extends the same
    series.
    """
    world = step_state.world
    sample_count = validation.validate_int("sample_count", sample_count, 1, MAX_SAMPLE_COUNT)
    uniform_draws = np.random.default_rng([step_state.seed, action]).random(sample_count).tolist()
    rewards = [
        world.sample_transition(world.start_state, action, uniform_draw).reward
        for uniform_draw in uniform_draws
    ]
    return np.asarray(np.cumsum(rewards) / np.arange(1, sample_count + 1))


def _compute_sum_distribution(world: World, action: int, sample_count: int) -> dict[float, float]:
    """Return {sum: probability} for `sample_count` rewards of `action` in the start state.

    Raises InputError if there are more than `MAX_DISTINCT_SUMS` sums.
    """
    probabilities = world.table.probability[world.start_state, action].tolist()
    outcomes = [
        (transition.reward, probabilities[transition.outcome_index])
        for transition in world.get_transitions(world.start_state, action)
    ]
    distribution = {0.0: 1.0}
    for _ in range(
        validation.validate_int("sample_count", sample_count, 1, MAX_EXACT_SAMPLE_COUNT)
    ):
        previous_distribution, distribution = distribution, defaultdict(float)
        for total, sum_probability in previous_distribution.items():
            for reward, reward_probability in outcomes:
                distribution[round(total + reward, 9)] += sum_probability * reward_probability
        if len(distribution) > MAX_DISTINCT_SUMS:
            raise InputError(
                f"{sample_count} rewards have over {MAX_DISTINCT_SUMS:,} distinct sums; "
                "use fewer samples or integer rewards"
            )
    return distribution
