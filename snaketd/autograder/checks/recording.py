"""Running a user's function on the practice world, and writing down what it met."""

import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from snaketd.algorithms.common.agent import Transition
from snaketd.algorithms.common.method import Method
from snaketd.array_types import FloatArray
from snaketd.autograder.adapters.function_call import FunctionCall, Manner
from snaketd.autograder.adapters.function_env import WorldSource
from snaketd.autograder.checks import scopes
from snaketd.autograder.checks.evidence import Levels
from snaketd.autograder.introspection.function_trial import ENDS, N_ACTIONS, UNREACHED, Enough
from snaketd.autograder.introspection.names import SETTING, TABLE, plain, settle
from snaketd.autograder.introspection.user_function import UserFunction
from snaketd.worlds.world import World

WATCHED_STEPS = 600  # then each episode is one step long, so that the function soon returns
MOST_STEPS = 12_000
LEVELS = ("alpha", "gamma", "epsilon", "lambda", "n", "temperature")
_NOT_EPSILON = ("epis", "step", "decay", "min", "end", "final", "max", "start", "init", "num")


class Glance(NamedTuple):
    """The function as it stood when it took an action."""

    table: FloatArray | None  # Double Q's two stand side by side
    levels: Levels
    epsilons: list[float]  # every variable that may be its chance of exploring


class Recording(WorldSource):
    def __init__(
        self,
        user: UserFunction,
        manner: Manner,
        method: Method,
        world: World,
        given: Mapping[str, Any],
        seed: int = 0,
        longest: int = 0,  # an episode is made to end at this step
        most_steps: int = MOST_STEPS,
    ) -> None:
        super().__init__(world, seed)
        self.shape = world.n_states, 1 if method.is_prediction else N_ACTIONS
        self.episodes: list[list[Transition]] = [[]]
        self.looks: list[Glance] = []  # one for each of the first steps, and one after them
        self.call = FunctionCall(user, manner, world, self, given, seed)
        self._double, self._longest = scopes.DOUBLE.covers(method), longest
        self._steps, self._most_steps = 0, most_steps
        self._watching, self._lazy = True, False
        self._roles: dict[str, tuple[str | None, bool]] = {}
        self.returned: FloatArray | None = None  # None if it had to be stopped
        try:
            self.returned = self.call.read(self.call.run(), self.shape)
            self.last = self._look()
        except Enough:
            pass
        if self._watching:
            self.looks.append(self.last)
        self.episodes = [_with_next_actions(each) for each in self.episodes if each]
        self._fill_in_starting_rows()

    def start(self) -> int:
        self.episodes.append([])
        return super().start()

    def outcome(self, state: int, action: int) -> tuple[int, float, bool, bool]:
        episode, is_over = self.episodes[-1], self._steps >= self._most_steps
        if self._watching or is_over:
            self.call.onlooker.follow(sys._getframe())
            self.last = self._look()
            if is_over:
                raise Enough
            self.looks.append(self.last)
            self._watching = bool(episode) or self._steps < WATCHED_STEPS
        next_state, reward, terminated, _ = super().outcome(state, action)
        if not terminated and (len(episode) + 1 == self._longest or not self._watching):
            next_state, terminated = ENDS[0], True
        episode.append(Transition(state, action, reward, next_state, 0, terminated, False))
        self._steps += 1
        return next_state, reward, terminated, False

    def _look(self) -> Glance:
        variables = self.call.onlooker.variables()
        levels, epsilons = {}, []
        for name, value in variables.items():
            if isinstance(value, float | int | np.floating) and not isinstance(value, bool):
                role, like_epsilon = self._roles.get(name) or self._learn_role(name)
                is_share = isinstance(value, float | np.floating) and 0 <= value <= 1
                if role and (role != "epsilon" or is_share):
                    levels[role] = float(value)
                if like_epsilon and is_share:
                    epsilons.append(float(value))
        held = self._twins(variables) if self._double else [self.call.onlooker.table(variables)]
        self._lazy |= isinstance(held[0], Mapping)
        tables = [
            each for table in held if (each := self.call.glimpse(table, self.shape)) is not None
        ]
        return Glance(np.hstack(tables) if len(tables) == len(held) else None, levels, epsilons)

    def _learn_role(self, variable: str) -> tuple[str | None, bool]:
        user, name = self.call.user, variable.rpartition(".")[2]
        role, letters = user.names.role(SETTING, name), plain(name)
        like_epsilon = role == "epsilon" or (
            any(part in letters for part in ("eps", "explor", "ε"))
            and not any(part in letters for part in _NOT_EPSILON)
        )
        # In the book's n-step methods τ is a time.
        is_level = role in LEVELS and (role != "temperature" or "exp" in user.words)
        found = self._roles[variable] = role if is_level else None, like_epsilon
        return found

    def _twins(self, variables: Mapping[str, Any]) -> list[Any]:
        user = self.call.user
        held = {
            name.rpartition(".")[2]: each
            for name, each in variables.items()
            if isinstance(each, np.ndarray | Mapping | list | tuple)
        }
        by_role = {user.names.role(TABLE, name): each for name, each in held.items()}
        if "first_table" in by_role and "second_table" in by_role:
            return [by_role["first_table"], by_role["second_table"]]
        stacked = [
            list(each) for each in held.values() if len(each) == 2 and not isinstance(each, Mapping)
        ]
        apart = list({id(each): each for each in held.values() if self._is_table(each)}.values())
        for pair in (*stacked, apart):
            if len(pair) == 2 and all(map(self._is_table, pair)):
                return pair
        raise user.error(
            "Double Q-learning keeps two tables, such as Q1 and Q2. If it has them, "
            f"{settle('first_table', 'NAME')}, and so for second_table"
        )

    def _is_table(self, value: Any) -> bool:
        return self.call.glimpse(value, self.shape) is not None

    def _fill_in_starting_rows(self) -> None:
        """A mapping may draw a state's starting values only when it first meets the state."""
        tables = [look.table for look in self.looks if look.table is not None]
        if not self._lazy or len(tables) < len(self.looks):
            return
        states = [step.state for step in self.steps]
        for state in set(states):
            first = states.index(state)
            for table in tables[:first]:
                table[state] = tables[first][state]

    @property
    def steps(self) -> list[Transition]:
        """Those that were watched."""
        return [step for each in self.episodes for step in each][: len(self.looks) - 1]

    @property
    def shortest_cut(self) -> int:
        """The fewest steps after which it left an episode that had not ended; 0 if it never did."""
        return min((len(each) for each in self.episodes[:-1] if each[-1].truncated), default=0)

    @property
    def start_by_unreached(self) -> FloatArray:
        """For a table that cannot be seen: every state is taken to have begun as this one ended."""
        assert self.returned is not None
        return np.tile(np.nan_to_num(self.returned[UNREACHED]), (self.shape[0], 1))


def _with_next_actions(episode: list[Transition]) -> list[Transition]:
    *steps, last = episode
    chained = [
        step._replace(next_action=then.action)
        for step, then in zip(steps, episode[1:], strict=True)
    ]
    return [*chained, last._replace(truncated=not last.terminated)]
