"""Each family's rule, as the book writes it."""

from collections.abc import Iterable
from copy import copy

from snaketd.algorithms.common.agent import Transition
from snaketd.algorithms.common.method import Method
from snaketd.algorithms.common.update_log import MAX_TERM
from snaketd.autograder.checks import scopes
from snaketd.autograder.checks.method_variants import FALLING
from snaketd.autograder.checks.reference_rule import Pair, Textbook


def is_last(step: Transition) -> bool:
    return step.terminated or step.truncated


class OneStepRule(Textbook):
    def learn(self, step: Transition) -> None:
        if self.reading.sources.get("epsilon") == FALLING:
            self._find_epsilon(step)
        self.move(step[:2], self.target(step.reward, self.later(step)))

    def _find_epsilon(self, step: Transition) -> None:
        """The change is linear in ε, so two trials give the ε that was used."""
        pair, changes = step[:2], []
        self.visits[pair] += 1
        for self.levels["epsilon"] in (0.0, 1.0):
            error = self.error(pair, self.target(step.reward, self.later(step)))
            changes.append(self.step_size(pair, error) * error)
        self.visits[pair] -= 1
        self.forget_working()
        effect, slope = self.moved(pair) - changes[0], changes[1] - changes[0]
        self.levels["epsilon"] = self.falling("epsilon", None, effect, slope)


class DoubleRule(Textbook):
    """The answer shows which table was drawn, and which of several best actions."""

    learner = 0  # the table that learns from this step
    tie = 0  # which of the best actions is picked

    def learn(self, step: Transition) -> None:
        moved = [table for table in (0, 1) if self.moved(self.pair(step, table))]
        draws = []
        for self.learner in moved[:1] or (0, 1):
            draws += [(self.learner, tie) for tie in range(len(self._best(step.next_state)))]
        if len(draws) > 1:
            draws.sort(key=lambda draw: self._miss(step, draw))
        self._learn_as_drawn(step, draws[0])

    def _learn_as_drawn(self, step: Transition, draw: tuple[int, int]) -> None:
        self.learner, self.tie = draw
        self.move(self.pair(step, self.learner), self.target(step.reward, self.later(step)))

    def _miss(self, step: Transition, draw: tuple[int, int]) -> tuple[float, float]:
        """Of draws that fit, the best is that which needs a falling α to have fallen least."""
        trial, pair = copy(self), self.pair(step, draw[0])
        trial.q, trial.visits = [row[:] for row in self.q], self.visits.copy()
        trial.ceilings, trial.implied, trial.shown = dict(self.ceilings), [], None
        trial._learn_as_drawn(step, draw)
        return max(self.tolerance, abs(trial.moved(pair))), -trial.ceilings.get(pair, 1)

    def pair(self, step: Transition, table: int) -> Pair:
        return step.state, step.action + table * len(self.q[0]) // 2

    def row(self, state: int, table: int) -> list[float]:
        width = len(self.q[0]) // 2
        return self.q[state][table * width : (table + 1) * width]

    def roles(self) -> tuple[int, int]:
        """The table that picks the action, and the table that values it."""
        return self.learner, 1 - self.learner

    def _best(self, state: int) -> list[int]:
        picks = self.row(state, self.roles()[0])
        return [action for action, value in enumerate(picks) if value == max(picks)] or [0]

    def estimate(self, step: Transition) -> float:
        (picker, valuer), state = self.roles(), step.next_state
        picks, values = self.row(state, picker), self.row(state, valuer)
        action = self._best(state)[self.tie]
        self.work(f"Q{picker + 1}({state},·) = ({{}}), so its best action is {action}", picks)
        self.work(f"later = Q{valuer + 1}({state},{action}) = {{}}", values[action])
        return values[action]

    def entry(self, state: int, column: int) -> str:
        table, action = divmod(column, len(self.q[0]) // 2)
        return f"Q{table + 1}({state},{action})"


class TraceRule(Textbook):
    def learn(self, step: Transition) -> None:
        pair = step[:2]
        error = self.error(pair, self.target(step.reward, self.later(step)))
        goes_on = self.goes_on(step)
        self.visits[pair] += 1
        self.mark(pair)
        self.work("each value moves by α × δ × its trace")
        for each, trace in self.traces.items():
            self.add(each, self.step_size(each, error), error, trace)
        self.forget_working()
        fading = self.fading(step) * (self.goes_on(step) if self.reading.judges_late else goes_on)
        faded = ((each, trace * fading) for each, trace in self.traces.items())
        self.traces = {each: trace for each, trace in faded if abs(trace) > 1e-12}

    def mark(self, pair: Pair) -> None:
        if self.reading.clears_siblings:
            self.traces = {each: trace for each, trace in self.traces.items() if each[0] != pair[0]}
        kept = self.traces.get(pair, 0.0) if self.reading.traces == "accumulating" else 0.0
        self.traces[pair] = kept + 1

    def fading(self, step: Transition) -> float:
        return 0.0 if is_last(step) else self.gamma * self.levels["lambda"]

    def goes_on(self, step: Transition) -> bool:
        """Watkins cuts the traces before an exploratory action."""
        if self.ends_on != MAX_TERM or step.terminated:
            return True
        return self.greedy_chances(self.q[step.next_state])[step.next_action] > 0


class NStepRule(Textbook):
    def learn(self, step: Transition) -> None:
        self.steps.append(step)
        n = int(self.levels["n"])
        if is_last(step):
            starts = self.due_at_end(n)
            # Backward, every return is built from one estimate that is read first.
            later = self.later(step) if self.reading.backward else None
            for start in reversed(starts) if self.reading.backward else starts:
                self._update(start, self.later(step) if later is None else later)
            self.steps = []
        elif len(self.steps) >= n:
            self._update(0, self.later(step))
            del self.steps[0]

    def due_at_end(self, n: int) -> range:
        return range(len(self.steps))

    def _update(self, start: int, later: float) -> None:
        target, rewards = later, [step.reward for step in self.steps[start:]]
        for reward in reversed(rewards):
            target = self.target(reward, target)
        self.forget_working()
        self.work("the rewards are {}, and the value after them is {}", rewards, later)
        self.work(f"target = r + γr' + … + γ^{len(rewards)} × later = {{}}", target)
        self.move(self.steps[start][:2], target)


class EpisodeRule(Textbook):
    """Monte Carlo, and the λ-return if there is a λ."""

    def learn(self, step: Transition) -> None:
        self.steps.append(step)
        if is_last(step):
            self.learn_episode()
            self.steps = []

    def learn_episode(self) -> None:
        returns, times = self.returns(), range(len(self.steps))
        for time in self.counted(reversed(times) if self.reading.backward else times):
            self.work_return(time, returns[time])
            self.move(self.steps[time][:2], returns[time])

    def returns(self) -> list[float]:
        lambda_, found = self.levels.get("lambda"), []
        total = 0.0 if lambda_ is None else self.later(self.steps[-1])
        for step in reversed(self.steps):
            if lambda_ is not None:
                total = (1 - lambda_) * self.later(step) + lambda_ * total
            total = self.target(step.reward, total)
            found.append(total)
        self.forget_working()
        return found[::-1]

    def work_return(self, time: int, total: float) -> None:
        if self.shown:
            rewards = [step.reward for step in self.steps[time:]]
            formula = (
                "r + γ((1-λ) later + λG')" if "lambda" in self.levels else "r + γr' + γ²r'' + …"
            )
            self.work(f"from step {time + 1} on, the rewards are {{}}", rewards)
            self.work(f"target = G = {formula} = {{}}", total)

    def counted(self, times: Iterable[int]) -> list[int]:
        """Those of the times whose visit teaches something."""
        if self.reading.visits != "first":
            return list(times)
        first = {self.visit(self.steps[time]): time for time in self.search_order()}
        return [time for time in times if first[self.visit(self.steps[time])] == time]

    def visit(self, step: Transition) -> object:
        return step[:2]

    def search_order(self) -> Iterable[int]:
        return reversed(range(len(self.steps)))  # so the earliest is the one that stays


class ImportanceRule(EpisodeRule):
    def learn_episode(self) -> None:
        returns, ratio = self.returns(), self.first_ratio()
        counted = set(self.counted(range(len(self.steps))))
        before = [list(row) for row in self.q]
        for time in reversed(range(len(self.steps))):
            state, action = self.steps[time][:2]
            if ratio == 0 and self.reading.sampling == "weighted":
                break
            if time in counted:
                self.work_return(time, returns[time])
                self._weigh((state, action), returns[time], ratio)
            judged = self.q if self.reading.judges_late else before
            ratio *= self.ratio(judged[state], before[state], action)

    def first_ratio(self) -> float:
        return 1.0  # a pair's own action is given, so its ratio starts after it

    def ratio(self, judged: list[float], acted_on: list[float], action: int) -> float:
        chance = self.chances(acted_on)[action]
        return self.greedy_chances(judged)[action] / chance if chance > 0 else 0.0

    def _weigh(self, pair: Pair, total: float, ratio: float) -> None:
        self.work("W = Π π/b over the later steps = {}", ratio)
        if self.reading.sampling == "ordinary":
            self.work("target = W × G = {}", ratio * total)
            self.move(pair, ratio * total)
            return
        self.visits[pair] += 1
        error = self.error(pair, total)
        alpha = self.step_size(pair, error)
        # With α = 1/n this is the book's W / ΣW.
        self.mean_ratios[pair] = mean = (1 - alpha) * self.mean_ratios.get(pair, 0) + alpha * ratio
        self.add(pair, alpha * ratio / mean if mean else 0.0, error)
        self.forget_working()


def rule_of(method: Method) -> type[Textbook]:
    families = [
        (scopes.DOUBLE, DoubleRule),
        (scopes.STEPWISE, OneStepRule),
        (scopes.TRACED, TraceRule),
        (scopes.N_STEP, NStepRule),
        (scopes.IMPORTANCE_SAMPLED, ImportanceRule),
    ]
    return next((rule for scope, rule in families if scope.covers(method)), EpisodeRule)
