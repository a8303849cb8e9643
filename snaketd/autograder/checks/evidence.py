"""What was seen of some code while it learnt: the steps that it met, and its table after them."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from snaketd.algorithms.common.agent import Transition

Rows = list[list[float]]  # a table by [state][action]; Double Q's two stand side by side
Levels = Mapping[str, float]  # settings by name: alpha, gamma, epsilon, lambda, n, temperature

SLACK = 1e-5  # the share of a change by which it may be off
ROUNDINGS = 16  # how many of the table's last digits one step may lose


class Moment(NamedTuple):
    """A step, and the settings that the code's attributes showed just before and after it."""

    step: Transition
    before: Levels = {}
    after: Levels = {}


class Round(NamedTuple):
    """Steps, and the table after the last of them."""

    moments: Sequence[Moment]
    table: Rows


class Evidence:
    def __init__(
        self, start: Rows, rounds: Sequence[Round], given: Levels, has_ties: bool = False
    ) -> None:
        self.start, self.rounds, self.has_ties = start, rounds, has_ties
        self.given = given  # the settings that the code was handed, and so must use
        self.moments = [moment for each in rounds for moment in each.moments]
        self.shown = self.moments[0].before
        steps = [moment.step for moment in self.moments]
        ends = {step.next_state for step in steps if step.terminated}
        ends -= {step.state for step in steps}
        # What a table holds for an end matters only if it is used, which shows elsewhere.
        self.states = [state for state in range(len(start)) if state not in ends]
        self.largest_reward = max(abs(step.reward) for step in steps)

    def before(self, index: int) -> Rows:
        return self.rounds[index - 1].table if index else self.start

    @cached_property
    def values(self) -> np.ndarray:
        """Every table from the start on, without its ends."""
        return np.array([self.start, *(each.table for each in self.rounds)])[:, self.states]

    @cached_property
    def finite(self) -> bool:
        return bool(np.isfinite(self.values).all())

    @cached_property
    def tolerances(self) -> list[float]:
        """For each round, how far a value may be from the right one."""
        values = np.nan_to_num(self.values, nan=0, posinf=0, neginf=0).clip(-1e300, 1e300)
        changes = np.abs(np.diff(values, axis=0)).max(axis=(1, 2))
        sizes = np.abs(values).max(axis=(1, 2))[:-1] + self.largest_reward
        lengths = np.array([len(each.moments) for each in self.rounds])
        rounding = ROUNDINGS * precision(values) * sizes * np.sqrt(lengths)
        # A large value falls a long way in one step, and that must not hide a wrong reward.
        return list((SLACK * np.minimum(changes, self.largest_reward) + rounding).tolist())


def precision(values: np.ndarray) -> float:
    """The relative rounding error of the narrowest type of float that could hold these values."""
    with np.errstate(over="ignore"):
        single = (values.astype(np.float32) == values).all()
    return float(np.finfo(np.float32 if single else np.float64).eps) / 2
