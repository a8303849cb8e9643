"""What every rule of the check shares. The rules themselves are in `reference_rules`.

Training's rules are built for speed and fixed settings. These take their settings afresh at each
step, and are cut into small pieces, so that a mistake is one piece done differently. A test holds
the two to the same tables.
"""

import math
from collections import Counter

from snaketd.algorithms.common.agent import Transition
from snaketd.algorithms.common.method import PREDICTION, Method
from snaketd.algorithms.common.update_log import EXPECTED_TERM, MAX_TERM
from snaketd.autograder.checks.evidence import Moment, Rows
from snaketd.autograder.checks.method_variants import (
    AFTER,
    BEFORE,
    BY_VISITS,
    FALLING,
    RANGES,
    Reading,
)
from snaketd.autograder.checks.scopes import backup_of

Pair = tuple[int, int]


def short(value: float, digits: int = 6) -> str:
    return f"{value + 0.0:.{digits}g}"


class Textbook:
    def __init__(self, method: Method, reading: Reading) -> None:
        backup = backup_of(method)
        assert backup
        self.ends_on, self.predicts = backup.last_term_type, method.category == PREDICTION
        self.reading, self.levels = reading, dict(reading.values)
        self.gamma = self.levels["gamma"]
        self.q: Rows = []
        # The table to be explained. It settles only what the method leaves free.
        self.answer: Rows = []
        self.tolerance = 0.0
        self.visits: Counter[Pair] = Counter()
        self.steps: list[Transition] = []  # those that wait for their update
        self.traces: dict[Pair, float] = {}
        self.mean_ratios: dict[Pair, float] = {}
        self.ceilings: dict[object, float] = {}  # of a falling setting
        self.implied: list[float] = []  # the values that it was found to take
        self.shown: Pair | None = None  # the entry whose arithmetic is written down
        self.notes: list[str] = []
        self._working: list[str] = []

    def feed(self, moment: Moment) -> None:
        for name, source in self.reading.sources.items():
            if source in (BEFORE, AFTER):
                shown = moment.before if source == BEFORE else moment.after
                self.levels[name] = shown.get(name, self.levels[name])
        step = moment.step
        self.learn(self.told(step._replace(action=0, next_action=0) if self.predicts else step))

    def told(self, step: Transition) -> Transition:
        return step

    def learn(self, step: Transition) -> None:
        raise NotImplementedError

    def later(self, step: Transition) -> float:
        """The estimate of everything that follows the step."""
        if step.terminated:
            self.work("nothing follows the end, so later = {}", 0)
            return 0.0
        return self.estimate(step)

    def estimate(self, step: Transition) -> float:
        state, row = step.next_state, self.q[step.next_state]
        if self.ends_on == MAX_TERM:
            self.work(f"later = max Q({state},·) = max({{}}) = {{}}", row, max(row))
            return max(row)
        if self.ends_on == EXPECTED_TERM:
            chances = self.chances(row)
            mean = sum(chance * value for chance, value in zip(chances, row, strict=True))
            self.work(f"Q({state},·) = ({{}}), and π = ({{}})", row, chances)
            self.work("later = Σ π Q = {}", mean)
            return mean
        self.work(f"later = {self.entry(state, step.next_action)} = {{}}", row[step.next_action])
        return row[step.next_action]

    def target(self, reward: float, later: float) -> float:
        target = reward + self.gamma * later
        self.work("target = r + γ × later = {} + {} × {} = {}", reward, self.gamma, later, target)
        return target

    def error(self, pair: Pair, target: float) -> float:
        old = self.q[pair[0]][pair[1]]
        self.work(
            f"δ = target - {self.entry(*pair)} = {{}} - {{}} = {{}}", target, old, target - old
        )
        return target - old

    def move(self, pair: Pair, target: float) -> None:
        """Count a visit, and move its value toward the target."""
        self.visits[pair] += 1
        error = self.error(pair, target)
        self.add(pair, self.step_size(pair, error), error)
        self.forget_working()

    def add(self, pair: Pair, *factors: float) -> None:
        old = self.q[pair[0]][pair[1]]
        self.q[pair[0]][pair[1]] = new = self.stored(old + math.prod(factors))
        if pair == self.shown:
            change = " × ".join(map(short, factors))
            sum_ = f"{self.entry(*pair)} = {short(old)} + {change} = {short(new)}"
            self.notes += [*self._working, sum_]

    def stored(self, value: float) -> float:
        return value

    def step_size(self, pair: Pair, error: float) -> float:
        alpha, source = self.levels["alpha"], self.reading.sources.get("alpha")
        if source == BY_VISITS:
            return alpha / (self.visits[pair] - 1 + alpha)
        if source == FALLING:
            return self.falling("alpha", pair, self.moved(pair), error)
        return alpha

    def moved(self, pair: Pair) -> float:
        return self.answer[pair[0]][pair[1]] - self.q[pair[0]][pair[1]]

    def falling(self, name: str, key: object, effect: float, slope: float) -> float:
        """The value of a setting that has this effect, or the nearest that has not risen."""
        ceiling = self.ceilings.get(key, self.reading.values[name])
        if abs(slope) <= 2 * self.tolerance:
            return min(ceiling, max(0.0, effect / slope)) if slope else ceiling
        value = min(ceiling, max(RANGES["alpha"][0] if name == "alpha" else 0.0, effect / slope))
        doubt = self.tolerance / abs(slope)
        self.ceilings[key] = min(ceiling, value + doubt)
        if doubt < RANGES[name][0]:
            self.implied.append(value)
        return value

    def greedy_chances(self, row: list[float]) -> list[float]:
        best = max(row)
        if not self.reading.shares_ties:
            return [float(action == row.index(best)) for action in range(len(row))]
        return [(value == best) / row.count(best) for value in row]

    def chances(self, row: list[float]) -> list[float]:
        """Of each action, under the policy that explores."""
        if self.reading.uniform:
            return [1 / len(row)] * len(row)
        if "temperature" in self.levels:
            return softmax(row, self.levels["temperature"])
        epsilon, greedy, way = (
            self.levels["epsilon"],
            self.greedy_chances(row),
            self.reading.explores,
        )
        if way == "all" or all(greedy):
            return [epsilon / len(row) + (1 - epsilon) * each for each in greedy]
        if way == "others":
            return [(1 - epsilon) * each + epsilon * (1 - each) / (len(row) - 1) for each in greedy]
        return [(1 - epsilon) * each if each else epsilon / greedy.count(0) for each in greedy]

    def entry(self, state: int, column: int) -> str:
        return f"V({state})" if self.predicts else f"Q({state},{column})"

    def work(self, line: str, *numbers: float | list[float]) -> None:
        """Write down a line of arithmetic, if anyone is going to read it."""
        if self.shown:
            lists = (each if isinstance(each, list) else [each] for each in numbers)
            self._working.append(line.format(*(", ".join(map(short, each)) for each in lists)))

    def forget_working(self) -> None:
        self._working = []


def softmax(row: list[float], temperature: float) -> list[float]:
    weights = [math.exp((value - max(row)) / max(temperature, 1e-100)) for value in row]
    return [weight / sum(weights) for weight in weights]
