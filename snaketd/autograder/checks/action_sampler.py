"""Teaching an agent a few plain preferences, and counting the actions that it then takes."""

from dataclasses import dataclass, field

import numpy as np

from snaketd.autograder.checks import exercise, scopes
from snaketd.autograder.checks.agent_under_test import Candidate
from snaketd.autograder.checks.evidence import Levels
from snaketd.autograder.checks.exercise import N_ACTIONS
from snaketd.autograder.checks.method_variants import is_boltzmann
from snaketd.autograder.checks.reference_rule import softmax

# Each action is the best in one state, and the second best in another. Two are all below 0.
REWARDS = [[4, 3, 2, 1], [-4, -1, -2, -3], [2, 1, 4, 3], [-2, -3, -4, -1]]
OTHERS = (N_ACTIONS - 1) / N_ACTIONS  # the chance that a random action is not the best
MOST_EPISODES = 3000  # that an agent gets for its ε to fall
HIDDEN_EPSILON = 0.7  # the most that an ε which nothing shows may be after them
_STEADY_AFTER = 200  # episodes: an ε below 1 that has not moved by then is constant


@dataclass
class ActionTally:
    draws: int = 0
    by_rank: list[int] = field(default_factory=lambda: [0] * N_ACTIONS)  # the best action first
    by_state: dict[int, list[int]] = field(default_factory=dict)  # the same, for each state
    strays: list[tuple[int, int]] = field(default_factory=list)  # state, and action not its best
    # Sums over the draws: of ε, and of bounds on a right agent's chance of straying.
    epsilon: float = 0.0
    least: float = 0.0
    most: float = 0.0


class Audition:
    def __init__(self, candidate: Candidate, seed: int) -> None:
        self.candidate, self.agent = candidate, candidate.new(seed)
        self.given = candidate.given(self.agent)
        self.first = self.levels()
        self.taught_at = self.first  # a stored policy may still have these settings in it
        self.rows: dict[int, list[float]] = {}  # of the states that have one best action
        self.ranked: dict[int, list[int]] = {}  # their actions, the best first

    def levels(self) -> Levels:
        return {**self.given, **self.agent.own_settings()}

    def teach(self) -> None:
        """By its own updates, in case it keeps a policy beside its table."""
        self.taught_at = self.levels()
        for _ in range(6 if scopes.DOUBLE.covers(self.candidate.method) else 2):
            for state, rewards in enumerate(REWARDS):
                for action in range(len(rewards)):
                    self._episode(state, action)
        self._read()
        if not self.rows:
            self.write()

    def write(self) -> None:
        values = np.zeros((exercise.N_STATES, N_ACTIONS))
        values[: len(REWARDS)] = REWARDS
        self.agent.write(values)
        self._read()

    def age(self, until: float | None) -> None:
        """Play episodes until ε has fallen to `until`, or as many as are allowed."""
        start = self.levels().get("epsilon")
        for number in range(MOST_EPISODES):
            epsilon = self.levels().get("epsilon", 1)
            steady = number > _STEADY_AFTER and epsilon == start and epsilon < 1
            if until is not None and (epsilon <= until or steady):
                break
            state, action = divmod(number % (len(REWARDS) * N_ACTIONS), N_ACTIONS)
            self.agent.sample_action(state)
            self._episode(state, action)
        self.teach()

    def _episode(self, state: int, action: int) -> None:
        reward = REWARDS[state][action] * self.candidate.scale
        if not self.candidate.learning_error:  # else its values are written for it
            self.agent.update(*exercise.episode([(state, action, reward)]))

    def _read(self) -> None:
        tables = np.array(self.candidate.tables(self.agent))
        self.rows, self.ranked = {}, {}
        for state in range(len(REWARDS)):
            rows = tables[:, state]
            best = rows == rows.max(axis=1, keepdims=True)
            if best.all(axis=0).sum() == 1 and best.sum() == len(rows) and np.isfinite(rows).all():
                self.rows[state] = rows.mean(axis=0).tolist()
                self.ranked[state] = np.argsort(-rows.mean(axis=0), kind="stable").tolist()

    def draw(self, draws: int, tally: ActionTally | None = None) -> ActionTally:
        tally, states = tally or ActionTally(), list(self.ranked)
        before, stored = self.levels(), self.taught_at
        for number in range(draws if states else 0):
            state = states[number % len(states)]
            action = self.agent.sample_action(state)
            after = self.levels()
            if after != before:  # it works its ε out as it goes, so no older one is in use
                stored = after
            rank = self.ranked[state].index(action)
            tally.draws += 1
            tally.by_rank[rank] += 1
            tally.by_state.setdefault(state, [0] * N_ACTIONS)[rank] += 1
            if rank:
                tally.strays.append((state, action))
            least, most = self._bounds(state, [before, after, stored])
            tally.least, tally.most = tally.least + least, tally.most + most
            tally.epsilon += after.get("epsilon", 0)
            before = after
        self.taught_at = stored
        return tally

    def _bounds(self, state: int, levels: list[Levels]) -> tuple[float, float]:
        """On the chance that a right agent takes some action other than the best."""
        if is_boltzmann(levels[1]):
            heats = [each["temperature"] for each in levels if "temperature" in each]
            # Double Q may act on the sum of its tables, which is as if it were half as hot.
            least, most = (
                1 - max(softmax(self.rows[state], heat)) for heat in (min(heats) / 2, max(heats))
            )
            return least, most
        epsilons = [min(1, max(0, each["epsilon"])) for each in levels if "epsilon" in each]
        if not epsilons:
            return 0.0, HIDDEN_EPSILON * OTHERS
        return min(epsilons) * OTHERS, max(epsilons)
