"""Marking Dyna-Q: its updates, how much it plans, and whether its model keeps up."""

from collections.abc import Iterator

from snaketd.algorithms.common.agent import Transition
from snaketd.autograder.checks.agent_under_test import Candidate
from snaketd.autograder.checks.binomial_tests import too_few
from snaketd.autograder.checks.mistakes import MISTAKES
from snaketd.autograder.checks.planning_probe import (
    FIRST_LAPS,
    MANY,
    PAIRS,
    DynaGuess,
    Pair,
    Rehearsal,
    Target,
    allowed_error,
    rehearse,
    right_target,
)
from snaketd.autograder.checks.reference_rule import short
from snaketd.autograder.checks.update_check import Finding, difference, empty_setting

# Where nothing shows α or γ, these are tried. The largest α goes first, as k steps of a smaller
# one may equal one of a larger.
_ALPHAS = [*(each / 100 for each in range(99, 0, -1)), 0.005, 0.001]
_GAMMAS = [*(each / 100 for each in range(100, 4, -1)), 0.995, 0.999]
_ADVICE = {mistake.name: mistake.advice for mistake in reversed(MISTAKES)}
_RAREST = 1 / 7  # a pair's chance of being drawn, by state and then action, by pair or by visit


def _index_of_best(seen: Rehearsal, outcome: Transition, gamma: float) -> float:
    row = seen.before[outcome.next_state]
    return outcome.reward + (0 if outcome.terminated else gamma * row.index(max(row)))


WRONG_TARGETS: dict[str, Target] = {
    "missing-gamma": lambda seen, outcome, _: right_target(seen, outcome, 1),
    "no-bootstrap": lambda seen, outcome, _: outcome.reward,
    "negated-reward": lambda seen, outcome, gamma: (
        right_target(seen, outcome, gamma) - 2 * outcome.reward
    ),
    "bootstrap-past-end": lambda seen, outcome, gamma: (
        outcome.reward + gamma * max(seen.before[outcome.next_state])
    ),
    "argmax-for-max": _index_of_best,
}


def _borrowing(*fields: str) -> Target:
    """Planning that takes these from the real step, and not from the model."""

    def target(seen: Rehearsal, outcome: Transition, gamma: float) -> float:
        borrowed = {name: getattr(seen.step, name) for name in fields}
        return right_target(seen, outcome._replace(**borrowed), gamma)

    return target


_WRONG_MODELS = [
    ("reward", _borrowing("reward")),
    ("next state", _borrowing("next_state")),
    ("next state", _borrowing("next_state", "terminated")),
    ("end flag", _borrowing("terminated")),
    ("outcome", _borrowing("reward", "next_state", "terminated")),
]


class DynaExam:
    def __init__(self, candidate: Candidate) -> None:
        self.seen = rehearse(candidate)
        self.given, self.shown = candidate.given(candidate.agent), self.seen[0].levels
        self.known = {**self.shown, **self.given}
        self.refusal = empty_setting(candidate.method, self.given, self.shown)
        self.tolerance = allowed_error(self.seen)
        self.planner = max(self._planners(), key=self._agreed)
        self.refusal = self.refusal or self._missing_alpha()
        self.agreed = 0 if self.refusal else self._agreed(self.planner)

    @property
    def settings(self) -> dict[str, str]:
        values = {"gamma": self.planner.gamma, "alpha": self.planner.step_size(self.seen[0])}
        said = {
            name: short(value) + " (inferred)" * (name not in self.known)
            for name, value in values.items()
        }
        return said | ({"n": short(self.known["n"])} if "n" in self.known else {})

    def _planners(self) -> Iterator[DynaGuess]:
        alphas: list[float | None] = (
            [self.known["alpha"]] if "alpha" in self.known else list(_ALPHAS)
        )
        if "alpha" in self.shown and self.shown["alpha"] == self.known["alpha"]:
            alphas = [None]
        if len(alphas) > 1:  # the pair that ends the episode shows α whatever γ is
            ending = [
                (each, each.step[:2])
                for each in self.seen[: FIRST_LAPS * len(PAIRS)]
                if each.step.terminated
            ]
            fitting = (
                alpha
                for alpha in alphas
                if all(DynaGuess(alpha, 1, self.tolerance).draws(*each) for each in ending)
            )
            alphas = [next(fitting, 0.1)]
        for gamma in [self.known["gamma"]] if "gamma" in self.known else _GAMMAS:
            yield DynaGuess(alphas[0], gamma, self.tolerance)

    def _agreed(self, planner: DynaGuess) -> int:
        return next(planner.unexplained(self.seen), (len(self.seen),))[0]

    def _missing_alpha(self) -> Finding | None:
        """Very many updates reach the target too, but would not leave other pairs untouched."""
        wholes = (each._replace(alpha=1) for each in self._planners())
        whole = next((each for each in wholes if each.explains(self.seen)), None)
        if whole is None or self.known.get("alpha") == 1:
            return None
        later = self.seen[len(PAIRS) :]
        skipped = sum(whole.draws(seen, pair) == (0, 0) for seen in later for pair in PAIRS)
        if not skipped:
            return None
        complaint = "Every value that moves goes all the way to its target."
        return Finding(complaint, "missing-alpha", _ADVICE["missing-alpha"])

    def updates(self) -> tuple[float, Finding]:
        """The share of steps that are explained, and what is wrong."""
        if self.refusal:
            return 0, self.refusal
        wrong = list(self.planner.unexplained(self.seen))
        if not wrong:
            return 1, Finding()
        finding = self._first_difference(*wrong[0])
        finding.mistake, finding.advice = next(self._explanations(), (None, None))
        return 1 - len({index for index, _ in wrong}) / len(self.seen), finding

    def _first_difference(self, index: int, pair: Pair) -> Finding:
        seen, entry, when = self.seen[index], f"Q({pair[0]},{pair[1]})", f"update {index + 1}"
        yours = seen.after[pair[0]][pair[1]]
        values, lines = self._possible(seen, pair)
        nearest = min(values, key=lambda value: abs(value - yours))
        finding = difference(when, entry, pair, (yours, nearest), [seen.step])
        finding.calculation = [f"{entry} was {short(seen.before[pair[0]][pair[1]])}", *lines]
        finding.complaint = f"After {when}, {entry} is {short(yours)}, which no planning gives."
        return finding

    def _possible(self, seen: Rehearsal, pair: Pair) -> tuple[list[float], list[str]]:
        """The values that a pair may have after a step, and the arithmetic for them."""
        values = [self.planner.unplanned(seen, pair)]
        if pair not in seen.model:
            return values, ["it has never been tried, so the model does not hold it"]
        outcome, alpha, gamma = (
            seen.model[pair][-1],
            self.planner.step_size(seen),
            self.planner.gamma,
        )
        target = right_target(seen, outcome, gamma)
        later = 0 if outcome.terminated else max(seen.before[outcome.next_state])
        for _ in range(min(4, int(self.known.get("n", 3)))):
            values.append(values[-1] + alpha * (target - values[-1]))
        return values, [
            f"it last led to {'the end' if outcome.terminated else f'state {outcome.next_state}'}",
            f"target = r + γ × best later value = {short(outcome.reward)} + {short(gamma)} × "
            f"{short(later)} = {short(target)}",
            f"each update, real or planned, moves it {short(alpha)} of the way there",
            f"with 0, 1, 2… planned updates it is {', '.join(map(short, values))}",
        ]

    def _explanations(self) -> Iterator[tuple[str, str]]:
        if all(each.before == each.after for each in self.seen):
            yield "no-update", _ADVICE["no-update"]
        planners = list(self._planners())
        for name, target in WRONG_TARGETS.items():
            if any(self._explains(each._replace(planned=target)) for each in planners):
                yield name, f"In planning: {_ADVICE[name]}"
            if any(self._explains(each._replace(real=target, planned=target)) for each in planners):
                yield name, _ADVICE[name]
        for fault, target in _WRONG_MODELS:
            if any(self._explains(each._replace(planned=target)) for each in planners):
                yield (
                    "wrong-model",
                    f"Planning uses the real step's {fault}, and not the drawn pair's own.",
                )

    def _explains(self, planner: DynaGuess) -> bool:
        """With no more planning than it should do, which could stand in for a second mistake."""
        if not planner.explains(self.seen):
            return False
        counts = ([planner.draws(seen, pair) or (0, 0) for pair in PAIRS] for seen in self.seen)
        return all(sum(fewest for fewest, _ in row) <= self.known.get("n", MANY) for row in counts)

    def planning(self) -> Finding:
        """Whether it makes n planning updates a step, and draws every pair that it knows."""
        if self.agreed < len(self.seen):
            return Finding("Planning could not be counted, as the updates are wrong.")
        draws = [[self.planner.draws(seen, pair) or (0, 0) for pair in PAIRS] for seen in self.seen]
        totals = [(sum(each[0] for each in row), sum(each[1] for each in row)) for row in draws]
        if (
            not any(fewest for fewest, _ in totals)
            and self.known.get("n") != 0
            and not all(most for _, most in totals)
        ):
            return Finding(
                "Only the real step's pair ever moves, and only once.",
                "no-planning",
                "After each real step, replay n pairs from the model.",
            )
        return self._wrong_count(totals) or self._never_drawn(draws) or Finding()

    def _wrong_count(self, totals: list[tuple[int, int]]) -> Finding | None:
        # From when it knows every pair, until the world changes.
        counted = list(enumerate(totals))[len(PAIRS) : FIRST_LAPS * len(PAIRS)]
        n = int(self.known.get("n", max(fewest for _, (fewest, _) in counted)))
        for allowed in (n, min(n, len(PAIRS))):  # it may draw without replacement
            if all(fewest <= allowed <= most for _, (fewest, most) in counted):
                return None
        index, count = next(
            (index, fewest) for index, (fewest, most) in counted if not fewest <= n <= most
        )
        complaint = f"In update {index + 1} it made {count} planning updates; it should make {n}."
        if all(fewest <= count <= most for _, (fewest, most) in counted):
            return Finding(
                complaint,
                "wrong-planning-count",
                f"It always plans {count} times, and not n times.",
            )
        return Finding(complaint)

    def _never_drawn(self, draws: list[list[tuple[int, int]]]) -> Finding | None:
        for place, pair in enumerate(PAIRS if self.known.get("n") != 0 else []):
            later = list(zip(self.seen, draws, strict=True))[len(PAIRS) :]
            chances = [row[place][1] for seen, row in later if seen.step[:2] != pair]
            if not any(chances) and too_few(0, len(chances), _RAREST):
                return Finding(
                    f"In {len(chances)} steps from other pairs, planning never drew "
                    f"Q({pair[0]},{pair[1]}).",
                    "pairs-not-replayed",
                    "Planning should draw from every pair that has been tried, not only some.",
                )
        return None

    def model(self) -> Finding:
        """A right model has the new outcome at least half the time, once it is the commoner."""
        if self.agreed < len(self.seen):
            return Finding("The model could not be tried, as the updates are wrong.")
        stale = self.planner._replace(remembers=lambda outcomes: outcomes[:1])
        late = self.seen[2 * FIRST_LAPS * len(PAIRS) :]
        if self.known.get("n") == 0 or not stale.explains(self.seen):
            return Finding()
        planned = sum((stale.draws(seen, pair) or (0,))[0] > 0 for seen in late for pair in PAIRS)
        if not planned:
            return Finding("The model could not be tried, as nothing was planned.")
        if not too_few(0, planned, 1 / 2):
            return Finding()
        return Finding(
            f"Every pair had a new outcome from update {FIRST_LAPS * len(PAIRS) + 1} on, but "
            "planning kept to the old ones.",
            "stale-model",
            "The model keeps a pair's first outcome for ever. Record every real step in it.",
        )
