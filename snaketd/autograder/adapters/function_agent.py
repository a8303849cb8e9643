"""A user's function as an agent. Its loop and our driver take turns, a step at a time.

The function runs in a greenlet, which is a stack of its own on this thread. Each call of its
environment switches to the driver, and the driver's answer switches back.
"""

import weakref
from contextlib import suppress
from typing import Any

import numpy as np
from greenlet import getcurrent, greenlet

from snaketd.algorithms.common.agent import Transition
from snaketd.algorithms.common.schedules import Schedule
from snaketd.algorithms.config.settings import Settings
from snaketd.array_types import FloatArray
from snaketd.autograder.adapters.function_call import FunctionCall
from snaketd.autograder.introspection.function_trial import try_out
from snaketd.autograder.introspection.user_function import UserFunction
from snaketd.autograder.introspection.user_settings import TUNABLE
from snaketd.errors import AgentError, InputError
from snaketd.training.initialization import NO_LIMIT, get_fixed_policy
from snaketd.worlds.world import World

WANTS_START = -1  # what the function waits for, when it is not the outcome of an action
PATIENCE, LEAST_PATIENCE = 20, 100_000  # step caps and steps for which an episode may run on

_latest: weakref.WeakKeyDictionary[UserFunction, weakref.ref[greenlet]] = (
    weakref.WeakKeyDictionary()
)


def _dismiss(user: UserFunction) -> None:
    """Unwind a run that was left partway, so that it gives the function's globals back now."""
    loop = _latest[user]() if user in _latest else None
    if loop is not None:
        with suppress(greenlet.error, AgentError):  # it may belong to another thread
            loop.throw()


class _Driver:
    """The function's side. It holds nothing, so a run that is dropped frees its greenlet."""

    def start(self) -> int:
        state: int = self._ask(WANTS_START)
        return state

    def outcome(self, state: int, action: int) -> tuple[int, float, bool, bool]:
        outcome: tuple[int, float, bool, bool] = self._ask(action)
        return outcome

    def _ask(self, question: int) -> Any:
        driver = getcurrent().parent
        assert driver is not None
        return driver.switch(question)


class FunctionAgent:
    wants_next_action = False  # it asks for each outcome only when it has chosen the action

    def __init__(self, settings: Settings, world: World, seed: int) -> None:
        self.user: UserFunction = settings.method.user_agent
        self.predicts, given = settings.method.is_prediction, _given(self.user, settings, world)
        self.file, self.understood = self.user.file, list[str]()
        self.is_playing = False  # an episode, as the function sees it
        self._world, self._given, self._seed = world, given, seed
        self._cap, self._moves = settings.max_steps or 0, 0
        self._shape = world.n_states, 1 if self.predicts else world.n_actions
        _dismiss(self.user)
        self._manner = try_out(self.user, world, given).manner
        self._loop: greenlet | None = None
        self._asked: Any = WANTS_START  # or an action, or what the function returned

    @property
    def has_begun(self) -> bool:
        return self._loop is not None

    @property
    def has_returned(self) -> bool:
        return self._loop is not None and self._loop.dead

    @property
    def state(self) -> int:
        """Where it takes itself to be. It may have set env.s, or the world may have been edited."""
        return self._call.premises.state

    def begin(self, episodes: int) -> None:
        given = self._given | ({"episodes": episodes} if episodes < NO_LIMIT else {})
        self._call = FunctionCall(
            self.user, self._manner, self._world, _Driver(), given, self._seed, self._cap
        )
        self._loop = greenlet(self._call.run)
        _latest[self.user] = weakref.ref(self._loop)
        self._answer()
        self.understood = self._call.understood
        if not self.has_returned and self._held() is None:
            self.understood.append("its table cannot be seen until it returns")

    def _answer(self, *answer: object) -> None:
        assert self._loop is not None
        self._asked = None  # which is what it has returned, should it raise
        self._asked = self._loop.switch(*answer)
        if self._loop.dead or self._asked == WANTS_START:
            self.is_playing, self._moves = False, 0

    def sample_action(self, state: int) -> int | None:
        """None if it returns instead."""
        while not self.has_returned and self._asked == WANTS_START:
            self._answer(state)
        return None if self.has_returned else int(self._asked)

    def update(self, step: Transition) -> None:
        self.is_playing, self._moves = True, self._moves + 1
        if self._cap and self._moves > max(PATIENCE * self._cap, LEAST_PATIENCE):
            raise AgentError(
                f"{self.file}: {self.user.name} has played {self._moves:,} steps of one episode; "
                "it must also stop when env.step() says truncated"
            )
        is_cut = 0 < self._cap <= self._moves and not step.terminated
        end_state = self._call.end_state if step.terminated else None
        next_state = step.next_state if end_state is None else end_state
        self._answer((next_state, step.reward, step.terminated, is_cut))

    def _held(self) -> Any:
        if self._loop is None:
            return None
        onlooker = self._call.onlooker
        onlooker.follow(self._loop.gr_frame)
        return onlooker.table(onlooker.variables())

    def table(self) -> FloatArray:
        """Zeros, for as long as it cannot be seen."""
        if self._loop is None:
            return np.zeros(self._shape)
        call, (states, columns) = self._call, self._shape
        shape = states, columns - call.hides_exit
        seen = (
            call.read(self._asked, shape) if self._loop.dead else call.glimpse(self._held(), shape)
        )
        if seen is None:
            return np.zeros(self._shape)
        return np.column_stack([seen, seen.max(axis=1)]) if call.hides_exit else seen


def _given(user: UserFunction, settings: Settings, world: World) -> dict[str, Any]:
    given = {role: value for role in TUNABLE if (value := settings.get_value(role)) is not None}
    for role, value in given.items():
        falls = role == "epsilon" and user.takes("epsilon_decay", "cfg")
        if isinstance(value, Schedule) and not value.is_constant and not falls:
            raise InputError(f"{user.name} takes {role} as a plain number, not {value}")
    if settings.policy and settings.policy != "random" and not user.takes("policy"):
        raise InputError(f"{user.name} takes no policy, so it cannot be given one")
    return given | ({"policy": get_fixed_policy(world, settings)} if settings.policy else {})
