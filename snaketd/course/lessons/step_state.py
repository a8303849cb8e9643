"""The data that a lesson step displays and that its facts read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from snaketd.algorithms.config.fixed_policy import FixedPolicy, get_policy_probabilities
from snaketd.array_types import FloatArray
from snaketd.errors import InputError
from snaketd.games.game import Game
from snaketd.solvers.optimal import Solution, solve_optimal, solve_policy
from snaketd.training.inspection.snapshot import Snapshot
from snaketd.worlds.world import World


@dataclass(frozen=True, eq=False)
class StepState:
    """The immutable state of a lesson step.

    Each move, training call or parameter change creates a new instance.
    """

    world: World
    seed: int = 0
    policy: str | FixedPolicy = "optimal"
    games: tuple[Game, ...] = ()  # all in `world`, oldest first; the last may have no move yet
    snapshots: tuple[Snapshot, ...] = ()
    parameters: Mapping[str, float] = field(default_factory=dict)
    variables: Mapping[str, Any] = field(default_factory=dict)

    @property
    def game(self) -> Game | None:
        """The current game, if any."""
        return self.games[-1] if self.games else None

    @property
    def current_state(self) -> int:
        """The state of the current game, or the start state if there is no game."""
        return self.game.state if self.game else self.world.start_state

    @cached_property
    def policy_probabilities(self) -> FloatArray:
        """The action probabilities of `policy`, indexed by [state, action]."""
        return get_policy_probabilities(self.world, self.world.gamma, self.policy)

    @property
    def optimal_solution(self) -> Solution:
        return solve_optimal(self.world, self.world.gamma)

    @cached_property
    def policy_solution(self) -> Solution:
        """The exact values of `policy`."""
        if self.policy == "optimal":
            return self.optimal_solution
        return solve_policy(self.world, self.world.gamma, self.policy_probabilities)

    def get_played_games(self) -> list[Game]:
        """Return the games with at least one move. Raises InputError if there is none."""
        if games := [game for game in self.games if game.moves]:
            return games
        raise InputError("no move has been played yet")

    def get_snapshot(self, agent_number: int = 1) -> Snapshot:
        """Return the snapshot of an agent, numbered from 1."""
        if not 1 <= agent_number <= len(self.snapshots):
            raise InputError(f"there is no agent {agent_number}; add it to the key learners")
        return self.snapshots[agent_number - 1]

    def resolve_state(self, name: str) -> int:
        """Return the index of the state called `name`.

        Unless the world has states with these names, "start" is the start state and "here" is
        `current_state`.
        """
        if name in ("start", "here") and name not in self.world.state_names:
            return self.current_state if name == "here" else self.world.start_state
        return self.world.parse_state(name)
