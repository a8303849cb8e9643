"""Dyna-Q, by what must hold whatever it draws.

Four pairs lead only to states where no move is made. So within one step their targets stand
still, k updates of a pair leave (1 - α)^k of its error in whatever order they come, and the table
shows how often each pair was drawn. New values are written into it before every step, so that the
errors never die away, and a model that remembers targets in place of outcomes is found out.
"""

import math
import random
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from snaketd.algorithms.common.agent import Transition
from snaketd.autograder.checks import exercise
from snaketd.autograder.checks.agent_under_test import Candidate
from snaketd.autograder.checks.evidence import ROUNDINGS, SLACK, Levels, Rows, precision

# Each pair's first outcome, and the one that it has once the world has changed.
_OUTCOMES = {
    (0, 0): ((1, 3), (-3, 4)),
    (1, 2): ((4, exercise.ENDS[0]), (-2, exercise.ENDS[0])),
    (0, 1): ((-2, 4), (5, 5)),
    (2, 3): ((3, 5), (-4, 3)),
}
PAIRS = list(_OUTCOMES)
FIRST_LAPS, LAPS = 12, 48  # each lap tries every pair once; the world changes after the first few
MANY = 10**6  # stands for any number of updates, once the error has gone

Pair = tuple[int, int]


class Rehearsal(NamedTuple):
    """One real step, with the planning that followed it."""

    step: Transition
    before: Rows
    after: Rows
    levels: Levels
    model: dict[Pair, list[Transition]]  # the outcomes seen so far, the oldest first


def rehearse(candidate: Candidate) -> list[Rehearsal]:
    generator, found = random.Random(11), []
    model: dict[Pair, list[Transition]] = {}
    for lap in range(LAPS):
        for pair, outcomes in _OUTCOMES.items():
            reward, later = outcomes[lap >= FIRST_LAPS]
            step = Transition(
                *pair, reward * candidate.scale, later, 0, later in exercise.ENDS, False
            )
            values = np.array(candidate.rows())
            for state in exercise.PLAYED:
                # Those of the pairs are far from any target, and the rest have a best above 0.
                low, width = (30, 20) if state < 3 else (1, 9)
                values[state] = [
                    candidate.scale * (low + int(generator.random() * width)) for _ in values[state]
                ]
            if lap:  # the first lap shows what it does with a table of its own
                candidate.agent.write(values)
            if step not in model.get(pair, []):
                model = {**model, pair: [*model.get(pair, []), step]}
            before, moment = candidate.rows(), candidate.take(step)
            found.append(Rehearsal(step, before, candidate.rows(), moment.before, model))
    return found


def allowed_error(rehearsals: list[Rehearsal]) -> float:
    values = np.nan_to_num([each.after for each in rehearsals], nan=0, posinf=0, neginf=0)
    early = np.abs([each.before for each in rehearsals[: 2 * len(PAIRS)]])
    largest = early[np.isfinite(early)].max(initial=0)
    return float(
        SLACK * abs(rehearsals[0].step.reward) + 2 * ROUNDINGS * precision(values) * largest
    )


Target = Callable[[Rehearsal, Transition, float], float]  # of an outcome, given γ


def right_target(rehearsal: Rehearsal, outcome: Transition, gamma: float) -> float:
    later = 0.0 if outcome.terminated else max(rehearsal.before[outcome.next_state])
    return outcome.reward + gamma * later


class DynaGuess(NamedTuple):
    """A guess at how the agent works."""

    alpha: float | None  # None if it is whatever the agent's attribute shows
    gamma: float
    tolerance: float
    real: Target = right_target
    planned: Target = right_target
    remembers: Callable[[list[Transition]], list[Transition]] = lambda outcomes: outcomes

    def step_size(self, rehearsal: Rehearsal) -> float:
        return rehearsal.levels.get("alpha", 0) if self.alpha is None else self.alpha

    def unplanned(self, rehearsal: Rehearsal, pair: Pair) -> float:
        """The pair's value after the real step alone."""
        old = rehearsal.before[pair[0]][pair[1]]
        if pair != rehearsal.step[:2]:
            return old
        return old + self.step_size(rehearsal) * (
            self.real(rehearsal, rehearsal.step, self.gamma) - old
        )

    def targets(self, rehearsal: Rehearsal, pair: Pair) -> list[float]:
        outcomes = self.remembers(rehearsal.model.get(pair, []))
        return [self.planned(rehearsal, outcome, self.gamma) for outcome in outcomes]

    def draws(self, rehearsal: Rehearsal, pair: Pair) -> tuple[int, int] | None:
        """The fewest and most planning updates that explain a pair's value, or None if none do."""
        start, value = self.unplanned(rehearsal, pair), rehearsal.after[pair[0]][pair[1]]
        targets, kept = self.targets(rehearsal, pair), 1 - self.step_size(rehearsal)
        if not targets:
            return (0, 0) if abs(value - start) <= self.tolerance else None
        if not math.isfinite(value + start + sum(targets)):
            return None
        if len(targets) == 1:
            return _counts(start - targets[0], value - targets[0], kept, self.tolerance)
        if abs(value - start) <= self.tolerance:
            return 0, MANY if min(targets) - self.tolerance <= start <= max(
                targets
            ) + self.tolerance else 0
        # A model may draw from both outcomes, or average them. Either stays between the two.
        low, high = min(targets) - self.tolerance, max(targets) + self.tolerance
        for count in range(1, MANY):
            left = kept**count
            if (
                left * start + (1 - left) * low - self.tolerance
                <= value
                <= left * start + (1 - left) * high + self.tolerance
            ):
                return count, MANY
            if abs(left * (start - low)) < self.tolerance or kept >= 1 or count > 1000:
                break
        return None

    def unexplained(self, rehearsals: list[Rehearsal]) -> Iterator[tuple[int, Pair]]:
        for index, rehearsal in enumerate(rehearsals):
            for state in exercise.PLAYED:
                for action, value in enumerate(rehearsal.after[state]):
                    untouched = (
                        value == rehearsal.before[state][action]
                        and (state, action) != rehearsal.step[:2]
                    )
                    if not untouched and self.draws(rehearsal, (state, action)) is None:
                        yield index, (state, action)

    def explains(self, rehearsals: list[Rehearsal]) -> bool:
        return next(self.unexplained(rehearsals), None) is None


def _counts(error: float, left: float, kept: float, tolerance: float) -> tuple[int, int] | None:
    """The least and greatest k for which error × kept^k is `left`."""
    if abs(error) <= tolerance or not 0 < kept < 1:
        if abs(left - error) <= tolerance:
            return 0, MANY if abs(error) <= tolerance or kept >= 1 else 0
        return (1, MANY) if kept <= 0 and abs(left) <= tolerance else None
    low, high = (left / error + sign * tolerance / abs(error) for sign in (-1, 1))
    if high <= 0:
        return None
    fewest = max(0, math.ceil(math.log(high) / math.log(kept)))
    most = math.floor(math.log(low) / math.log(kept)) if low > 0 else MANY
    return (fewest, most) if fewest <= most else None
