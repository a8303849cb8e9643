"""Finding out, by a few steps, how a user's function must be called and what table it keeps."""

import random
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from functools import cache
from io import StringIO
from typing import Any

from snaketd.autograder.adapters.function_call import FunctionCall, Manner
from snaketd.autograder.adapters.function_env import DIALECTS, WorldSource
from snaketd.autograder.introspection.user_function import UserFunction, furthest
from snaketd.autograder.isolation.file_protection import protect_files
from snaketd.errors import AgentError
from snaketd.worlds.table_import import convert_table_to_world
from snaketd.worlds.world import World

TRIAL_STEPS, MOST_TRIAL_STEPS = 40, 10_000
TRIAL_EPISODES = 100  # with fewer, `episode % (episodes // 100)` would divide by 0
PLAYED, ENDS, UNREACHED = range(6), (6, 7), 8  # the states of the practice world
N_ACTIONS = 4


class Enough(BaseException):
    """Stops a function that has shown all that we need. `except Exception` does not catch it."""


class FunctionTrial(WorldSource):
    """A few steps, which show whether a function takes to a manner, and what table it keeps."""

    def __init__(
        self,
        user: UserFunction,
        manner: Manner,
        world: World,
        given: Mapping[str, Any],
        to_see_table: bool,
    ) -> None:
        super().__init__(world)
        self.manner, self.calls, self.steps = manner, 0, 0
        self.table: Any = None
        self.error: AgentError | None = None
        self._most_steps = MOST_TRIAL_STEPS if to_see_table else TRIAL_STEPS
        self._call = FunctionCall(user, manner, world, self, {"episodes": TRIAL_EPISODES, **given})
        try:
            with redirect_stdout(StringIO()), protect_files():
                self.table = self._call.run()
        except Enough:
            pass
        except AgentError as error:
            self.error = error

    def start(self) -> int:
        self.calls += 1
        return super().start()

    def outcome(self, state: int, action: int) -> tuple[int, float, bool, bool]:
        self.calls, self.steps = self.calls + 1, self.steps + 1
        if self.steps % TRIAL_STEPS == 0:
            onlooker = self._call.onlooker
            onlooker.follow(sys._getframe())
            self.table = onlooker.table(onlooker.variables())
            if self.table is not None or self.steps >= self._most_steps:
                raise Enough
        next_state, reward, terminated, truncated = super().outcome(state, action)
        # Some code first touches a state once its episode is over, so one must end in the trial.
        return next_state, reward, terminated or self.steps == TRIAL_STEPS // 2, truncated


def try_out(
    user: UserFunction, world: World, given: Mapping[str, Any], to_see_table: bool = False
) -> FunctionTrial:
    """The first trial that the function gets through. The wrong manner makes it raise at once."""
    failed, dialects = [], DIALECTS
    if "tuple" in user.words:
        dialects = [*DIALECTS, *(each._replace(states_in_tuples=True) for each in DIALECTS)]
    # Chances come first: code that wants an action always raises on them, but not the reverse.
    for wants_chances in (True, False) if user.takes("policy", "behaviour") else (True,):
        for dialect in dialects:
            trial = FunctionTrial(user, Manner(dialect, wants_chances), world, given, to_see_table)
            if trial.error is None and not trial.steps:
                raise user.error("it returns without calling env.step()")
            if trial.error is None:
                return trial
            failed.append(trial)
    most = max(map(_progress, failed))
    raise furthest([each.error for each in failed if each.error and _progress(each) == most])


def _progress(trial: FunctionTrial) -> tuple[int, bool]:
    """An error from unpacking what the environment gave is ours, and not the function's."""
    return trial.calls, "unpack" not in str(trial.error)


@cache
def practice_world(sure: bool = False) -> World:
    """A small world with short episodes, in which no two rewards are the same.

    `sure` gives each move one outcome, which leads onward.
    """
    draw = random.Random("practice").random
    rewards = iter(
        sorted((tenths / 10 for tenths in range(-40, 60) if tenths), key=lambda _: draw())
    )

    def outcomes(state: int) -> list[tuple[float, int, float, bool]]:
        def one(chance: float, among: range | tuple[int, ...]) -> tuple[float, int, float, bool]:
            to = among[int(draw() * len(among))]
            return chance, to, next(rewards), to in ENDS

        if sure:
            return [one(1.0, range(state + 1, state + 3))]
        return [one(0.5, PLAYED), one(0.3, PLAYED), one(0.2, ENDS)]

    table = {
        state: {action: outcomes(state) for action in range(N_ACTIONS)} if state in PLAYED else {}
        for state in range(UNREACHED + 1)
    }
    starts = PLAYED[:2] if sure else PLAYED
    return convert_table_to_world(table, 0.9, dict.fromkeys(starts, 1 / len(starts)), "practice")
