"""Dyna-Q as a function, by what must hold whatever it draws.

Each move has one outcome. While a next state's values stand still, so does a pair's target, and
k updates leave (1 - α)^k of its error. So the table shows how often the pair was drawn.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from snaketd.algorithms.common.agent import Transition
from snaketd.array_types import FloatArray
from snaketd.autograder.checks.dyna_check import WRONG_TARGETS
from snaketd.autograder.checks.evidence import ROUNDINGS, SLACK, Levels, precision
from snaketd.autograder.checks.mistakes import MISTAKES
from snaketd.autograder.checks.planning_probe import MANY, DynaGuess, Pair, Rehearsal, right_target
from snaketd.autograder.checks.recorded_evidence import moments_of
from snaketd.autograder.checks.recording import Recording
from snaketd.autograder.checks.reference_rule import short
from snaketd.autograder.checks.scopes import DYNA_Q
from snaketd.autograder.checks.update_check import Finding, difference, empty_setting
from snaketd.autograder.introspection.function_trial import PLAYED

COUNTED_STEPS = 150  # later, most errors have died away and show nothing

Count = tuple[int, int]  # the fewest and the most planning updates that explain what was seen


class RecordedDyna:
    def __init__(self, record: Recording, tables: list[FloatArray], given: Levels) -> None:
        self.seen: list[Rehearsal] = []
        model: dict[Pair, list[Transition]] = {}
        rows = [each.tolist() for each in tables]
        for moment, before, after in zip(moments_of(record), rows, rows[1:], strict=False):
            model = {**model, moment.step[:2]: [moment.step]}
            self.seen.append(Rehearsal(moment.step, before, after, moment.before, model))
        shown = self.seen[0].levels
        self.known, self.empty = {**shown, **given}, empty_setting(DYNA_Q, given, shown)
        values = np.nan_to_num(tables, nan=0, posinf=0, neginf=0)
        self.tolerance = SLACK + 2 * ROUNDINGS * precision(values) * min(1e9, abs(values).max())
        fractions = record.call.user.fractions
        # An α of None is whatever its variable shows, which may fall.
        follows = "alpha" in shown and shown["alpha"] == self.known["alpha"]
        alphas = (
            [None] if follows else [self.known["alpha"]] if "alpha" in self.known else fractions
        )
        gammas = [self.known["gamma"]] if "gamma" in self.known else [*fractions, 1.0]
        self.planners = [
            DynaGuess(*each, self.tolerance) for each in product(alphas or [0.1], gammas)
        ]
        self.planner = max(self.planners, key=self._agreed)
        self.agreed = 0 if self.empty else self._agreed(self.planner)

    @property
    def settings(self) -> dict[str, str]:
        values = {"gamma": self.planner.gamma, "alpha": self.planner.step_size(self.seen[0])}
        values |= {name: value for name, value in self.known.items() if name == "n"}
        return {name: short(value) for name, value in values.items()}

    def _count(self, planner: DynaGuess, seen: Rehearsal, pair: Pair) -> Count | None:
        outcome, (state, action) = seen.model.get(pair, [seen.step])[0], pair
        before, after = seen.before[outcome.next_state], seen.after[outcome.next_state]
        if pair not in seen.model or outcome.terminated or before == after:
            return planner.draws(seen, pair)
        value = seen.after[state][action]
        if value != seen.before[state][action]:
            return int(pair != seen.step[:2]), MANY
        targets = [outcome.reward + planner.gamma * each for each in (*before, *after)]
        return 0, MANY * any(abs(target - value) <= self.tolerance for target in targets)

    def _unexplained(self, planner: DynaGuess) -> Iterator[tuple[int, Pair]]:
        for index, seen in enumerate(self.seen):
            rows = (state for state in PLAYED if seen.before[state] != seen.after[state])
            moved = [
                (state, action)
                for state in rows
                for action, value in enumerate(seen.after[state])
                if value != seen.before[state][action]
            ]
            for pair in {seen.step[:2], *moved}:
                if self._count(planner, seen, pair) is None:
                    yield index, pair

    def _agreed(self, planner: DynaGuess) -> int:
        return next(self._unexplained(planner), (len(self.seen),))[0]

    def updates(self) -> tuple[float, Finding]:
        """The share of steps that are explained, and what is wrong."""
        if self.empty or self.agreed == len(self.seen):
            return 0, self.empty or Finding()
        wrong = list(self._unexplained(self.planner))
        index, (state, action) = wrong[0]
        seen, entry = self.seen[index], f"Q({state},{action})"
        values = seen.after[state][action], self.planner.unplanned(seen, (state, action))
        finding = difference(f"update {index + 1}", entry, (state, action), values, [seen.step])
        finding.complaint = (
            f"After update {index + 1}, {entry} is {short(values[0])}, "
            "which no number of planning steps gives."
        )
        finding.calculation = [f"without planning, {entry} would be {short(values[1])}"] + [
            f"each planning step moves it {short(self.planner.step_size(seen))} of the way to "
            + short(right_target(seen, outcome, self.planner.gamma))
            for outcome in seen.model.get((state, action), [])
        ]
        finding.mistake, finding.advice = next(self._explanations(), (None, None))
        return 1 - len({index for index, _ in wrong}) / len(self.seen), finding

    def _explanations(self) -> Iterator[tuple[str, str]]:
        advice = {mistake.name: mistake.advice for mistake in reversed(MISTAKES)}
        if all(each.before == each.after for each in self.seen):
            yield "no-update", advice["no-update"]
        for planner, (name, target) in product(self.planners, WRONG_TARGETS.items()):
            for real, where in ((right_target, "In planning: "), (target, "")):
                if self._agreed(planner._replace(real=real, planned=target)) == len(self.seen):
                    yield name, where + advice[name]

    def planning(self) -> Finding:
        if self.agreed < len(self.seen):
            return Finding("Planning could not be counted, as the updates are wrong.")
        n, others_moved = self.known.get("n"), False
        for index, seen in enumerate(self.seen[:COUNTED_STEPS]):
            counts = {pair: self._count(self.planner, seen, pair) or (0, 0) for pair in seen.model}
            fewest, most = map(sum, zip(*counts.values(), strict=True))
            others_moved |= any(counts[pair][0] for pair in counts if pair != seen.step[:2])
            # It may draw without replacement, or before it notes the step.
            if n is not None and not (fewest <= n and min(n, len(counts) - 1) <= most):
                made = f"In update {index + 1} it made {fewest} planning updates"
                if others_moved or fewest:
                    return Finding(f"{made}; it should make {short(n)}.")
        if others_moved or n == 0:
            return Finding()
        return Finding(
            "Only the real step's pair ever moves.",
            "no-planning",
            "After each real step, replay n pairs from the model.",
        )
