"""The environment that a user's function is handed, in whichever form of Gym it was written for."""

import random
import types
from typing import Any, NamedTuple, Protocol

import numpy as np

from snaketd.autograder.introspection.env_spec import EnvForAgent, Premises
from snaketd.errors import InputError
from snaketd.worlds.env import format_unavailable_action, validate_index
from snaketd.worlds.world import World

MOST_IDLE_CALLS = 10_000


class Dialect(NamedTuple):
    reset_gives_info: bool
    step_gives: int  # values
    states_in_tuples: bool = False  # code that was written for blackjack calls tuple(state)

    def __str__(self) -> str:
        start = "(state, info)" if self.reset_gives_info else "state"
        flags = {3: "done", 4: "done, info", 5: "terminated, truncated, info"}[self.step_gives]
        tuples = "; a state is a tuple of one number" * self.states_in_tuples
        return f"env.reset() gives {start}; env.step() gives (state, reward, {flags}){tuples}"

    def shown(self, state: int) -> Any:
        return (state,) if self.states_in_tuples else state


# A bare state comes first: code that wants a pair always raises on one, but not the reverse.
DIALECTS = [Dialect(with_info, values) for with_info in (False, True) for values in (5, 4, 3)]


class StepSource(Protocol):
    """Where the starts and the outcomes really come from."""

    def start(self) -> int: ...

    def outcome(self, state: int, action: int) -> tuple[int, float, bool, bool]: ...


class WorldSource:
    def __init__(self, world: World, seed: int = 0) -> None:
        self._world, self._random = world, random.Random(f"outcomes {seed}")

    def start(self) -> int:
        return self._world.sample_start_state(self._random.random())

    def outcome(self, state: int, action: int) -> tuple[int, float, bool, bool]:
        move = self._world.sample_transition(state, action, self._random.random())
        return move.next_state, move.reward, move.terminated, False


class FunctionEnv(EnvForAgent):
    """The run's seed decides the outcomes, so a seed that the function gives changes nothing."""

    metadata: dict[str, Any] = {"render_modes": []}
    render_mode = None

    def __init__(
        self, premises: Premises, source: StepSource, dialect: Dialect, max_steps: int = 0
    ) -> None:
        super().__init__(premises)
        assert premises.world
        self._world, self._source, self._dialect = premises.world, source, dialect
        self._max_episode_steps = max_steps or None
        self.spec = types.SimpleNamespace(id=self._world.name, max_episode_steps=max_steps or None)
        self._playing, self._ended, self._idle_calls = False, False, 0

    @property
    def s(self) -> int:
        return self._premises.state

    @s.setter
    def s(self, state: object) -> None:
        """An exploring start. Where no move is ever made, the episode is over at once."""
        number = self._premises.state = validate_index("env.s", state, self._premises.n_states)
        played = number < self._world.n_states and self._world.decision_state_mask[number]
        self._playing, self._ended = True, not played

    def seed(self, seed: int | None = None) -> list[int | None]:
        return [seed]

    def render(self, *_: Any, **__: Any) -> None:
        """Nobody is there to see it."""

    def reset(self, *_: Any, **keywords: Any) -> Any:
        self._idle("calls env.reset() again and again, and takes no step")
        self._premises.state = self._source.start()
        state = self._dialect.shown(self.s)
        self._playing, self._ended = True, False
        with_info = self._dialect.reset_gives_info or keywords.get("return_info")
        return (state, self._info()) if with_info else state

    def step(self, action: Any) -> Any:
        if not self._playing:
            raise InputError("call env.reset() before env.step()")
        if self._ended:  # as in Gym's own worlds, an end leads to itself for nothing
            self._idle("goes on stepping after the episode has ended, and never calls env.reset()")
            state, reward, truncated = self.s, 0.0, False
        else:
            outcome = self._source.outcome(self.s, self._checked(action))
            state, reward, self._ended, truncated = outcome
            self._premises.state, self._idle_calls = state, 0
        state = self._dialect.shown(state)
        if self._dialect.step_gives == 5:
            return state, reward, self._ended, truncated, self._info()
        info = self._info() | ({"TimeLimit.truncated": True} if truncated else {})
        return (state, reward, self._ended or truncated, info)[: self._dialect.step_gives]

    def _checked(self, action: Any) -> int:
        if isinstance(action, np.ndarray) and action.ndim:
            raise InputError(f"an action is one number, not an array of {action.size}")
        number = validate_index("action", action, self._premises.n_actions)
        if self._premises.n_actions < self._world.n_actions:  # in an exit, every move leaves
            return number if self._world.action_mask[self.s, number] else self._premises.n_actions
        if not self._world.action_mask[self.s, number]:
            lack = format_unavailable_action(self._world, self.s, number)
            raise InputError(
                f"not every state of {self._world.name} has every action: {lack}. "
                "Choose among those in info['action_mask'], or try another world"
            )
        return number

    def _info(self) -> dict[str, Any]:
        if not self._world.has_unavailable_actions:
            return {}
        return {"action_mask": self._premises.available[self.s].astype(np.int8)}

    def _idle(self, fault: str) -> None:
        self._idle_calls += 1
        if self._idle_calls > MOST_IDLE_CALLS:
            raise InputError(f"the function {fault}")
