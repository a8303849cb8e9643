"""The textbook figures that are maps of a world's values and policies, not learning curves."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from snaketd.algorithms.config.fixed_policy import get_policy_probabilities
from snaketd.array_types import BoolArray, FloatArray
from snaketd.experiments.presets import ReferenceCheck
from snaketd.formatting import format_count
from snaketd.solvers.dynamic_programming import IterativePolicyEvaluation
from snaketd.solvers.optimal import find_near_optimal_actions, solve_optimal, solve_policy
from snaketd.solvers.policies import create_deterministic_policy, create_uniform_policy
from snaketd.training.configuration import create_settings
from snaketd.training.policy_loading import resolve_policy
from snaketd.training.run import run_training
from snaketd.training.trainer import Trainer
from snaketd.worlds.catalog import load_named_world
from snaketd.worlds.world import World

TEXTBOOK_SOURCE = "Sutton and Barto, with further digits from an independent linear solve"
BLACKJACK_EPISODE_COUNTS = 10_000, 500_000
EPISODES_PER_RUN = 100  # a map has one run, so `max_run_count` limits its episodes at this rate
# Figure 5.2: the lowest total to stick on against A, 2 ... 10, without and with a usable ace.
MIN_STICK_TOTALS = {
    "": (17, 13, 13, 12, 12, 12, 17, 17, 17, 17),
    "soft ": (19, 18, 18, 18, 18, 18, 18, 18, 19, 19),
}


class FigurePanel(NamedTuple):
    """One map of a figure, with the command that reproduces it and its reference checks."""

    title: str
    command: str
    values: FloatArray
    action_mask: BoolArray | None = None  # the actions to draw, ties included
    checks: Sequence[ReferenceCheck] = ()
    optimal_action_mask: BoolArray | None = None  # drawn actions outside this mask are marked
    caption: str = ""
    short_title: str = ""  # for image exports, if `title` is too long


class MapPreset(NamedTuple):
    """A textbook figure that consists of maps of one built-in world."""

    name: str  # also the name of its world
    title: str
    # Takes (world, seed, max_episode_count).
    generate_panels: Callable[[World, int, int], Iterator[FigurePanel]]
    source: str = TEXTBOOK_SOURCE

    @property
    def world(self) -> World:
        return load_named_world(self.name)

    def iter_panels(self, seed: int, max_run_count: int | None) -> Iterator[FigurePanel]:
        """Compute and yield each map. `max_run_count`, if given, shortens any training."""
        return self.generate_panels(
            self.world,
            seed,
            EPISODES_PER_RUN * max_run_count if max_run_count else max(BLACKJACK_EPISODE_COUNTS),
        )


def _check_state_values(
    world: World, values: FloatArray, expected_values: Mapping[int, float], decimals: int
) -> list[ReferenceCheck]:
    """Return a check of `values` for each state in `expected_values`.

    The tolerance is the error of rounding an expected value to `decimals` places.
    """
    tolerance = 0.5 / 10**decimals
    return [
        ReferenceCheck(f"V {world.state_names[state]}", expected, tolerance, float(values[state]))
        for state, expected in expected_values.items()
    ]


def _generate_gridworld_panels(
    world: World, seed: int, max_episode_count: int
) -> Iterator[FigurePanel]:
    values = solve_policy(world, world.gamma, create_uniform_policy(world)).values
    top_row = dict(enumerate([3.3090, 8.7893, 4.4276, 5.3224, 1.4922]))
    checks = _check_state_values(world, values, top_row, 4)
    yield FigurePanel(
        "Figure 3.2: the random policy", "solve gridworld --policy random", values, None, checks
    )
    optimum = solve_optimal(world, world.gamma)
    top_row = dict(enumerate([21.977485, 24.419428, 21.977485, 19.419428, 17.477485]))
    checks = _check_state_values(world, optimum.values, top_row, 6)
    title = "Figure 3.5: the optimum"
    yield FigurePanel(title, "solve gridworld", optimum.values, optimum.best, checks)


def _generate_corners_panels(
    world: World, seed: int, max_episode_count: int
) -> Iterator[FigurePanel]:
    """Yield Figure 4.1's maps: policy evaluation after 1, 2, 3 and 10 sweeps, and converged."""
    top_rows: dict[float, list[float]] = {
        1: [-1, -1, -1],
        2: [-1.75, -2, -2],
        3: [-2.4375, -2.9375, -3],
        10: [-6.138, -8.3524, -8.9673],
        math.inf: [-14, -20, -22],
    }
    planner = IterativePolicyEvaluation(world, world.gamma, create_uniform_policy(world))
    for sweep_count, top_row in top_rows.items():
        while planner.step_count < sweep_count and not planner.has_converged:
            planner.run_sweep()
        sweep_text = (
            "in the limit"
            if planner.has_converged
            else f"after {format_count(sweep_count, 'sweep')}"
        )
        yield FigurePanel(
            f"The random policy's values {sweep_text}, and their greedy policy",
            "watch corners --method policy-evaluation",
            planner.values,
            find_near_optimal_actions(world, world.gamma, planner.q, np.abs(planner.values)),
            _check_state_values(world, planner.values, dict(enumerate(top_row, start=1)), 4),
            short_title=sweep_text.capitalize(),
        )


def _generate_gambler_panels(
    world: World, seed: int, max_episode_count: int
) -> Iterator[FigurePanel]:
    optimum = solve_optimal(world, world.gamma)
    checks = _check_state_values(
        world, optimum.values, {25: 0.16, 50: 0.4, 75: 0.64, 99: 0.964333}, 6
    )
    checks.append(ReferenceCheck("capitals that stake 0", 0, 0, float((optimum.policy == 0).sum())))
    yield FigurePanel(
        "The probability of winning, and every optimal stake",
        "solve gambler",
        optimum.values,
        optimum.best & (np.arange(world.n_actions) > 0),
        checks,
        caption="The book draws the least of the tied stakes. A stake of 0 ties, but never ends.",
    )


def _generate_blackjack_panels(
    world: World, seed: int, max_episode_count: int
) -> Iterator[FigurePanel]:
    """Yield Figures 5.1 and 5.2: the exact solutions, each with its Monte Carlo estimates."""
    yield from _generate_stick_on_20_panels(world, seed, max_episode_count)
    optimum = solve_optimal(world, 1)
    textbook_policy = np.empty(world.n_states, dtype=int)
    for (soft_prefix, min_stick_totals), hand_total in product(
        MIN_STICK_TOTALS.items(), range(12, 22)
    ):
        for dealer_card, min_stick_total in zip(
            ("A", *range(2, 11)), min_stick_totals, strict=True
        ):
            action = world.parse_action("stick" if hand_total >= min_stick_total else "hit")
            state = world.parse_state(f"{soft_prefix}{hand_total} v {dealer_card}")
            textbook_policy[state] = action
    matching_count = float((optimum.policy == textbook_policy).sum())
    checks = [
        ReferenceCheck("from the deal", -0.046556, 5e-7, optimum.start_value),
        ReferenceCheck("hands played as in the book", 200, 0, matching_count),
    ]
    title = "Figure 5.2: the optimum"
    yield FigurePanel(title, "solve blackjack", optimum.values, optimum.best, checks)
    episode_count = min(max_episode_count, BLACKJACK_EPISODE_COUNTS[-1])
    method = "mc-exploring-starts"
    result = run_training(
        Trainer(world, create_settings(world, method, {"alpha": "1/n"}), seed), episode_count
    )
    assert result.policy is not None
    yield FigurePanel(
        f"Monte Carlo with exploring starts, after {format_count(episode_count, 'episode')}",
        f"train blackjack --method {method} --alpha 1/n --episodes {episode_count} --seed {seed}",
        result.values,
        create_deterministic_policy(world, result.policy) > 0,
        optimal_action_mask=optimum.best,
        caption=f"It plays {(result.policy == optimum.policy).sum()} of the 200 hands optimally, "
        f"and its exact value is {result.greedy_value:.6f}.",
    )


def _generate_stick_on_20_panels(
    world: World, seed: int, max_episode_count: int
) -> Iterator[FigurePanel]:
    """Yield Figure 5.1: the exact and estimated values of the policy that sticks on 20."""
    policy, hand_state, expected_value = "stick-on-20", world.parse_state("soft 13 v 2"), -0.277204
    exact_solution = solve_policy(
        world, 1, get_policy_probabilities(world, 1, resolve_policy(world, policy))
    )
    checks = [ReferenceCheck("from the deal", -0.353554, 5e-7, exact_solution.start_value)]
    checks += _check_state_values(world, exact_solution.values, {hand_state: expected_value}, 6)
    title = "Figure 5.1: sticking on 20, exactly"
    yield FigurePanel(
        title, f"solve blackjack --policy {policy}", exact_solution.values, None, checks
    )
    settings = create_settings(
        world, "mc-prediction", {"policy": policy, "alpha": "1/n", "initial": 0}
    )
    trainer, start_state = Trainer(world, settings, seed), world.start_state
    episode_counts = {min(max_episode_count, count) for count in BLACKJACK_EPISODE_COUNTS}
    for episode_count in sorted(episode_counts):
        result = run_training(trainer, episode_count - trainer.episode_count)
        # A return is -1, 0 or 1, so its standard deviation is at most 1.
        tolerance = 3 / math.sqrt(max(1, trainer.first_run.visit_counts[start_state].sum()))
        true_value = float(exact_solution.values[start_state])
        estimate = float(result.values[start_state])
        description = f"V {world.state_names[start_state]}"
        yield FigurePanel(
            f"Monte Carlo's estimate after {format_count(episode_count, 'episode')}",
            f"train blackjack --method mc-prediction --policy {policy} --alpha 1/n --initial 0 "
            f"--episodes {episode_count} --seed {seed}",
            result.values,
            checks=[ReferenceCheck(description, true_value, tolerance, estimate)],
            caption=f"Its RMS error over the 200 hands is {result.rms_error:.4f}.",
        )


MAP_PRESETS = {
    preset.name: preset
    for preset in (
        MapPreset(
            "gridworld", "Figures 3.2 and 3.5: a gridworld's values", _generate_gridworld_panels
        ),
        MapPreset(
            "corners", "Figure 4.1: policy evaluation, sweep by sweep", _generate_corners_panels
        ),
        MapPreset("gambler", "Figure 4.3: the gambler's problem", _generate_gambler_panels),
        MapPreset(
            "blackjack", "Figures 5.1 and 5.2: blackjack by Monte Carlo", _generate_blackjack_panels
        ),
    )
}
