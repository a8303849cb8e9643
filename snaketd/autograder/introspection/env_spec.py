"""The world as a user's constructor is told of it: its sizes, and an environment to read."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np

from snaketd.array_types import BoolArray
from snaketd.autograder.introspection.user_config import NOTHING
from snaketd.worlds.env import Env
from snaketd.worlds.world import World
lazy from snaketd.spaces import Discrete, MaskedActionSpace


@dataclass
class Premises:
    """They may include a spare state for episodes to end in. A world that is no grid is one row."""

    n_states: int
    n_actions: int
    ncol: int
    available: BoolArray
    seed: int
    world: World | None = None
    state: int = 0  # where the agent is now

    @property
    def nrow(self) -> int:
        return self.n_states // self.ncol


def premises_for(
    shape: tuple[int, int],
    seed: int,
    available: BoolArray | None,
    world: World | None,
    flagless: bool,
) -> tuple[Premises, int | None]:
    """With the state in which a `flagless` agent's episodes must end, if their own will not do.

    Such an agent counts on an end keeping the value 0, but an exit or Taxi's last stop has value.
    """
    n_states, n_actions = shape
    row = world.spec.get_column_count() if world else None
    end_state = _spare_state(world, n_states) if flagless else None
    spare = (row or 1) if end_state == n_states else 0
    there = np.ones((n_states + spare, n_actions), dtype=bool)
    if available is not None:
        there[:n_states] = available
    ncol = row or len(there)
    return Premises(len(there), n_actions, ncol, there, seed % 2**32, world), end_state


def _spare_state(world: World | None, n_states: int) -> int | None:
    if world is None:
        return n_states
    played = np.any([stage.decision_state_mask for stage in world.phases], axis=0)
    ends = (
        each.table.next_state[each.possible_outcome_mask & each.table.terminated]
        for each in world.phases
    )
    if not any(played[states].any() for states in ends):
        return None
    return n_states if played.all() else int(played.argmin())


class EnvForAgent:
    """What a constructor reads of an environment. The agent is not the one that plays in it."""

    def __init__(self, premises: Premises) -> None:
        self._premises, self._lacks = premises, not premises.available.all()
        self.n_states, self.n_actions, self.total_step_count = (
            premises.n_states,
            premises.n_actions,
            0,
        )
        self.observation_space = Discrete(premises.n_states, seed=premises.seed)
        self.action_space = MaskedActionSpace(cast(Env, self), premises.seed)
        self.np_random = np.random.default_rng(premises.seed)
        self.unwrapped = self.env = self
        self.shape = premises.nrow, premises.ncol
        self.supply: Any = lambda name: NOTHING

    def get_action_mask(self, is_before_reset: bool = False) -> Any:
        here = self._premises.available[self._premises.state]
        return here.astype(np.int8) if self._lacks else None

    @cached_property
    def _played(self) -> Env | None:
        world = self._premises.world
        return Env(world, seed=self._premises.seed) if world else None

    def __getattr__(self, name: str) -> Any:
        """Sizes under any usual name, such as nS, and then whatever our environments have."""
        if not name.startswith("_") and (value := self.supply(name)) is not NOTHING:
            return value
        if name.startswith("_") or not hasattr(self._played, name):
            raise AttributeError(f"the environment has no {name}")
        return getattr(self._played, name)
