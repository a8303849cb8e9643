"""Judging a function's exploring, from the actions that it took and the table as it then stood.

docs/checking.md adds up the chance that these tests fail a right function.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from snaketd.algorithms.common.method import Method
from snaketd.array_types import BoolArray, FloatArray
from snaketd.autograder.checks.acting import ADVICE, explaining
from snaketd.autograder.checks.action_sampler import ActionTally
from snaketd.autograder.checks.binomial_tests import too_few, too_many
from snaketd.autograder.checks.recording import Recording
from snaketd.autograder.checks.reference_rule import short
from snaketd.autograder.checks.update_check import Finding
from snaketd.autograder.introspection.function_trial import N_ACTIONS

WINDOW = 300  # steps; the first two windows are tested
AT_RANDOM = 1 - 1 / N_ACTIONS  # the chance that a random action is not the one best
BOLD_EPSILON, MOST_RETRIES, RETRY_STEPS, NAMING_RUNS = 0.9, 16, 150, 8
LEAST_CHANCE = 0.02  # of straying in a run's first steps from that ε, however fast it falls
NEWCOMERS = 300  # runs of one step
FIRST_CHANCE = BOLD_EPSILON / 3 * AT_RANDOM  # ε may have fallen unseen, to a third
_CHOOSING = {"argmax", "nanargmax", "idxmax", "argwhere", "flatnonzero", "where", "index", "exp"}

Run = tuple[Recording, list[FloatArray]]  # with the table before each watched step


class ActionTaken(NamedTuple):
    action: int
    values: FloatArray  # of the state's actions, when it was taken
    best: BoolArray  # true for each action that was best at any time when it may have been chosen
    epsilon: float | None  # the most that its variables showed over that time

    @property
    def strays(self) -> bool:
        return not self.best[self.action]


def choices(method: Method, run: Run) -> Iterator[ActionTaken]:
    """SARSA chooses before its last update, and some code keeps one policy for an episode."""
    record, tables = run
    if not tables:
        return
    steps, first = record.steps, 0
    held = np.array(tables[: len(steps)]).reshape(len(steps), record.shape[0], -1, N_ACTIONS)
    with np.errstate(all="ignore"):
        total = held.sum(axis=2, keepdims=True)
        views = np.concatenate([total, held], axis=2)  # Double Q may act on either table
        best = (~(views < views.max(axis=3, keepdims=True))).any(axis=2)
    for at, step in enumerate(steps):
        times = [first, max(first, at - 1), at]
        epsilons = [
            each for time in (max(0, first - 1), *times) for each in record.looks[time].epsilons
        ]
        free = method.exploring_starts and at == first
        among = best[times, step.state].any(axis=0) | free
        yield ActionTaken(step.action, total[at, step.state, 0], among, max(epsilons, default=None))
        first = at + 1 if step.terminated or step.truncated else first


class RecordedActing:
    def __init__(
        self, method: Method, run: Run, given: float | None, rerun: Callable[[int, int], Run]
    ) -> None:
        """`rerun` gives a new run from a seed: so many steps with a bold ε, or for 0 all."""
        self.rerun = rerun
        self.method, self.user, self.given = method, run[0].call.user, given
        self.choices = list(choices(method, run))
        self.telling = [each for each in self.choices if not each.best.all()]
        share = 1 - sum(each.strays for each in self.telling) / max(1, len(self.telling))
        self.praise = f"It took a best action in {share:.0%} of {len(self.telling)} choices."

    def exploring(self) -> Finding:
        if not self.telling:
            return Finding("No state came to have a best action, so exploring could not be tried.")
        for start in (0, WINDOW):
            window = self.choices[start : start + WINDOW]
            chance = self._most_chance(window, is_late=start > 0)
            if too_many(sum(each.strays for each in window), WINDOW, chance):
                return self._too_often(chance)
        if all(each.epsilon == 1 for each in self.choices) and self.given is None:
            return Finding("Its own ε stays at 1.", "always-random", ADVICE["always-random"])
        if any(each.strays for each in self.choices) or not self._never_strays():
            return self._too_seldom()
        return Finding(
            f"{self.praise} With an ε it should sometimes take another.",
            "never-explores",
            ADVICE["never-explores"],
        )

    def _most_chance(self, window: list[ActionTaken], is_late: bool) -> float:
        """Of straying, for a right function."""
        shown = [each.epsilon for each in window if each.epsilon is not None]
        if self.given is not None or max(shown, default=0) >= LEAST_CHANCE / 2:
            return max([*shown, self.given or 0])
        # It may explore by a rule of its own, so long as something in it prefers the best.
        return AT_RANDOM if self.user.words & _CHOOSING or not is_late else 1 / 2

    def _name(self) -> str | None:
        """The one mistake that explains how often each action was taken, if only one does."""
        tally, seen = ActionTally(), self.choices
        for seed in range(1, NAMING_RUNS + 1):
            for choice in seen:
                if len(set(choice.values.tolist())) == N_ACTIONS:
                    tally.by_rank[int((choice.values > choice.values[choice.action]).sum())] += 1
                    tally.draws += 1
                    tally.epsilon += choice.epsilon or self.given or 0
            names = explaining(tally) if tally.draws else set()
            if len(names) < 2:
                return next(iter(names), None)
            seen = list(choices(self.method, self.rerun(seed, 0)))
        return None

    def _too_often(self, chance: float) -> Finding:
        name = self._name()
        has_epsilon = self.given is not None or self.choices[0].epsilon
        because = f"At ε {short(chance, 3)}, that" if has_epsilon else "That"
        expected = f"{because} should be at least {1 - chance:.0%}."
        return Finding(f"{self.praise} {expected}", name, ADVICE.get(name or ""))

    def _too_seldom(self) -> Finding:
        """Only a run's first action comes before any fall in ε.

        Whichever action has been the commonest in a state, one that explores often takes another.
        """
        if not self.given or self.method.exploring_starts:
            return Finding()
        taken, others = defaultdict[int, Counter[int]](Counter), 0
        seed = tries = 0
        while tries < NEWCOMERS:
            seed += 1
            step = self.rerun(seed, 1)[0].episodes[0][0]
            if before := taken[step.state]:
                tries += 1
                others += step.action != before.most_common(1)[0][0]
            before[step.action] += 1
            if not too_few(others, NEWCOMERS, FIRST_CHANCE):
                return Finding()
        if not others:  # it seeds its own draws, so every run starts alike
            return Finding()
        return Finding(
            f"Given ε {BOLD_EPSILON}, it left its usual first action in only {others} of "
            f"{NEWCOMERS} new runs; about {BOLD_EPSILON * AT_RANDOM:.0%} of them should.",
            advice="It explores too seldom. The chance of a random action is the ε passed in.",
        )

    def _never_strays(self) -> bool:
        """An ε may fall so fast that one run shows nothing, so new runs get a say too."""
        own = self.choices[0].epsilon or 0
        if (
            self.method.exploring_starts
            or (self.given is None and own < BOLD_EPSILON / 10)
            or self.given == 0
        ):
            return False
        draws = 0
        for seed in range(1, MOST_RETRIES + 1):
            fresh = list(choices(self.method, self.rerun(seed, RETRY_STEPS)))
            if any(each.strays for each in fresh):
                return False
            draws += sum(not each.best.all() for each in fresh)
            if too_few(0, draws, LEAST_CHANCE):
                return True
        return False
