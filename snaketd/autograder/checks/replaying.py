"""Running a rule over the evidence, and fitting the settings that nothing shows."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from snaketd.algorithms.common.method import Method
from snaketd.autograder.checks.evidence import Evidence, Rows
from snaketd.autograder.checks.method_variants import FALLING, FITTED, RANGES, Reading
from snaketd.autograder.checks.reference_rule import Pair, Textbook

_MOST_REFITS, _NEWTON_STEPS, _NUDGE = 8, 8, 1e-6
_ALMOST_ONE = 0.999  # a hidden α or ε of 1 is a missing one


class Fit(NamedTuple):
    reading: Reading
    agreed: int  # how many rounds agree before the first that does not


class RuleReplay:
    """Each round starts from the code's own table, so one slip is not counted again and again."""

    def __init__(self, method: Method, rule: type[Textbook], evidence: Evidence) -> None:
        self.method, self.rule, self.evidence = method, rule, evidence

    def new_rule(self, reading: Reading) -> Textbook:
        return self.rule(self.method, reading)

    def tables(self, rule: Textbook, showing: tuple[int, Pair] | None = None) -> Iterator[Rows]:
        """What the table should be after each round.

        `showing` is a round and an entry, whose arithmetic goes into the rule's notes.
        """
        for index, (moments, answer) in enumerate(self.evidence.rounds):
            rule.shown = showing[1] if showing and showing[0] == index else None
            rule.q = [row[:] for row in self.evidence.before(index)]
            rule.answer, rule.tolerance = answer, self.evidence.tolerances[index]
            for moment in moments:
                rule.feed(moment)
            yield rule.q

    def differing(self, index: int, right: Rows) -> Pair | None:
        """The first entry of a round's table that is not right."""
        yours, tolerance = self.evidence.rounds[index].table, self.evidence.tolerances[index]
        for state in self.evidence.states:
            if yours[state] != right[state]:
                for column, value in enumerate(yours[state]):
                    if not abs(value - right[state][column]) <= tolerance:  # which NaN fails too
                        return state, column
        return None

    def agreed(self, reading: Reading) -> int:
        rule = self.new_rule(reading)
        for index, right in enumerate(self.tables(rule)):
            if self.differing(index, right):
                return index
        return len(self.evidence.rounds) if _really_falls(reading, rule.implied) else 0

    def fit(self, reading: Reading) -> Fit:
        """Each time that a round disagrees, look for hidden settings which explain it as well."""
        best, total = Fit(reading, self.agreed(reading)), len(self.evidence.rounds)
        if not reading.named(FITTED):
            return best
        for _ in range(_MOST_REFITS):
            if best.agreed == total:
                break
            refitted = self._refit(best.reading, best.agreed + 1)
            if (agreed := self.agreed(refitted)) <= best.agreed:
                break
            best = Fit(refitted, agreed)
        return self._rounded(best)

    def _refit(self, reading: Reading, rounds: int) -> Reading:
        """Gauss-Newton least squares."""
        names = reading.named(FITTED)
        low, high = np.array([_hidden_range(name) for name in names]).T
        point = np.array([reading.values[name] for name in names])

        def at(values: np.ndarray) -> Reading:
            return replace(
                reading, values={**reading.values, **dict(zip(names, values.tolist(), strict=True))}
            )

        for _ in range(_NEWTON_STEPS):
            misses = self._misses(at(point), rounds)
            nudged = [
                self._misses(at(point - each), rounds) for each in _NUDGE * np.eye(len(names))
            ]
            with np.errstate(all="ignore"):
                slopes = (misses - np.array(nudged)).T / _NUDGE
            if not np.isfinite(slopes).all():
                break
            moved = np.clip(point - np.linalg.lstsq(slopes, misses, rcond=1e-6)[0], low, high)
            point, distance = moved, np.abs(moved - point).max()
            if distance < 1e-9:
                break
        return at(point)

    def _misses(self, reading: Reading, rounds: int) -> np.ndarray:
        right = np.array(list(islice(self.tables(self.new_rule(reading)), rounds)))
        with np.errstate(all="ignore"):
            misses = right[:, self.evidence.states] - self.evidence.values[1 : rounds + 1]
        return np.asarray(misses.ravel())

    def _rounded(self, fit: Fit) -> Fit:
        """People choose round numbers, and those read better."""
        values = fit.reading.values
        rounded = {name: float(f"{values[name]:.4g}") for name in fit.reading.named(FITTED)}
        reading = replace(fit.reading, values={**values, **rounded})
        return max(Fit(reading, self.agreed(reading)), fit, key=lambda each: each.agreed)


def _hidden_range(name: str) -> tuple[float, float]:
    low, high = RANGES[name]
    if name == "epsilon":
        low *= 10  # or Q-learning would fit Expected SARSA, to within rounding
    return low, high if name in ("gamma", "temperature") else _ALMOST_ONE


def _really_falls(reading: Reading, implied: list[float]) -> bool:
    """A constant is some other reading's to explain, which holds it to its proper value."""
    if not reading.named(FALLING):
        return True
    least_fall = 10 * RANGES[reading.named(FALLING)[0]][0]
    return bool(implied) and max(implied) - min(implied) > least_fall
