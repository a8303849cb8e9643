"""Wrong rules. Each does one piece of a right rule differently, and is laid over that rule."""

import math
from collections.abc import Iterable

from snaketd.algorithms.common.agent import Transition
from snaketd.autograder.checks.reference_rule import Pair, Textbook
from snaketd.autograder.checks.reference_rules import (
    DoubleRule,
    EpisodeRule,
    ImportanceRule,
    NStepRule,
    OneStepRule,
    TraceRule,
)


class NoUpdate(Textbook):
    def learn(self, step: Transition) -> None:
        pass


class WholeNumbers(Textbook):
    def stored(self, value: float) -> float:
        return math.modf(value)[1]


class NegatedReward(Textbook):
    def told(self, step: Transition) -> Transition:
        return step._replace(reward=-step.reward)


class NoReward(Textbook):
    def told(self, step: Transition) -> Transition:
        return step._replace(reward=0.0)


class DiscountedReward(Textbook):
    def target(self, reward: float, later: float) -> float:
        return self.gamma * (reward + later)


class NoOldValue(Textbook):
    def error(self, pair: Pair, target: float) -> float:
        return target


class AwayFromTarget(Textbook):
    def error(self, pair: Pair, target: float) -> float:
        return -super().error(pair, target)


class Overwritten(Textbook):
    def add(self, pair: Pair, *factors: float) -> None:
        self.q[pair[0]][pair[1]] = math.prod(factors)


class PastTheEnd(Textbook):
    def later(self, step: Transition) -> float:
        return self.estimate(step)


class FlagFlipped(Textbook):
    def later(self, step: Transition) -> float:
        return self.estimate(step) if step.terminated else 0.0


class EndSkipped(Textbook):
    def learn(self, step: Transition) -> None:
        if not step.terminated:
            super().learn(step)


class CutAsEnd(Textbook):
    def told(self, step: Transition) -> Transition:
        return step._replace(terminated=step.terminated or step.truncated, truncated=False)


class SameState(Textbook):
    def told(self, step: Transition) -> Transition:
        return step._replace(next_state=step.state)


class SameAction(Textbook):
    def estimate(self, step: Transition) -> float:
        return self.q[step.next_state][step.action]


class NextAction(Textbook):
    def estimate(self, step: Transition) -> float:
        return self.q[step.next_state][step.next_action]


class AnyNextAction(OneStepRule):
    def estimate(self, step: Transition) -> float:
        pair = step[:2]

        def miss(later: float) -> float:
            error = self.error(pair, self.target(step.reward, later))
            return abs(self.levels["alpha"] * error - self.moved(pair))

        return min(self.among(self.q[step.next_state]), key=miss)

    def among(self, row: list[float]) -> list[float]:
        return row


class AnyButTheWorst(AnyNextAction):
    """A max over too few actions fits this, and an action drawn at random does not."""

    def among(self, row: list[float]) -> list[float]:
        return sorted(row)[1:]


class Largest(Textbook):
    def estimate(self, step: Transition) -> float:
        return max(self.q[step.next_state])


class Smallest(Textbook):
    def estimate(self, step: Transition) -> float:
        return min(self.q[step.next_state])


class IndexOfLargest(Textbook):
    def estimate(self, step: Transition) -> float:
        row = self.q[step.next_state]
        return row.index(max(row))


class PlainMean(Textbook):
    def estimate(self, step: Transition) -> float:
        return sum(self.q[step.next_state]) / len(self.q[step.next_state])


class TiesEachGreedy(Textbook):
    def greedy_chances(self, row: list[float]) -> list[float]:
        return [float(value == max(row)) for value in row]


class GreedyShortOfItsShare(Textbook):
    def chances(self, row: list[float]) -> list[float]:
        epsilon, best = self.levels.get("epsilon", 0.0), row.index(max(row))
        return [1 - epsilon if each == best else epsilon / len(row) for each in range(len(row))]


class OwnTableAlone(DoubleRule):
    def roles(self) -> tuple[int, int]:
        return self.learner, self.learner


class OtherTableAlone(DoubleRule):
    def roles(self) -> tuple[int, int]:
        return 1 - self.learner, 1 - self.learner


class RolesSwapped(DoubleRule):
    def roles(self) -> tuple[int, int]:
        return 1 - self.learner, self.learner


class BothLearn(DoubleRule):
    def learn(self, step: Transition) -> None:
        targets = []
        for self.learner in (0, 1):
            targets.append(self.target(step.reward, self.later(step)))
        for table, target in enumerate(targets):
            self.move(self.pair(step, table), target)


class NeverCleared(TraceRule):
    def fading(self, step: Transition) -> float:
        return super().fading(step._replace(terminated=False, truncated=False))


class KeptWhenCut(TraceRule):
    def fading(self, step: Transition) -> float:
        return super().fading(step._replace(truncated=False))


class NoGammaInFading(TraceRule):
    def fading(self, step: Transition) -> float:
        return self.levels["lambda"] if super().fading(step) else 0.0


class NeverCut(TraceRule):
    def goes_on(self, step: Transition) -> bool:
        return True


class SarsaTraces(NextAction, NeverCut):
    pass


class CutByThisAction(TraceRule):
    def goes_on(self, step: Transition) -> bool:
        return super().goes_on(step._replace(next_state=step.state, next_action=step.action))


class TailDropped(NStepRule):
    def due_at_end(self, n: int) -> range:
        return range(int(len(self.steps) >= n))


class ShortEpisodesDropped(NStepRule):
    def due_at_end(self, n: int) -> range:
        return range(len(self.steps) if len(self.steps) >= n else 0)


class LastVisit(EpisodeRule):
    def search_order(self) -> Iterable[int]:
        return range(len(self.steps))


class VisitsByState(EpisodeRule):
    def visit(self, step: Transition) -> object:
        return step.state


class CutDropped(EpisodeRule):
    def learn_episode(self) -> None:
        if self.steps[-1].terminated:
            super().learn_episode()


class ReturnsSummedForward(EpisodeRule):
    def returns(self) -> list[float]:
        totals = [0.0]
        for step in self.steps:
            totals.append(self.target(step.reward, totals[-1]))
        return totals[1:]


class OwnRatio(ImportanceRule):
    def first_ratio(self) -> float:
        state, action = self.steps[-1][:2]
        return float(self.greedy_chances(self.q[state])[action] > 0)


class NoRatios(ImportanceRule):
    def ratio(self, judged: list[float], acted_on: list[float], action: int) -> float:
        return 1.0
