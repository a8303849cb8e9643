"""A grid with exits, as courses put it to an agent: in an exit, every move leaves."""

import numpy as np

from snaketd.algorithms.common.agent import Transition
from snaketd.algorithms.config.settings import Settings
from snaketd.array_types import FloatArray
from snaketd.autograder.adapters.user_agent import UserAgent, binding_of
from snaketd.autograder.introspection.construction import constructor_parameters
from snaketd.autograder.introspection.names import SETTING
from snaketd.worlds.world import World


def has_only_exits(world: World) -> bool:
    """Whether its last action ends the episode, and each state has that alone or all the others."""
    there = world.action_mask[world.decision_state_mask]
    leaves = there[:, -1]
    ends = np.allclose(world.termination_probability[world.decision_state_mask][leaves, -1], 1)
    return bool(world.has_unavailable_actions and ends and (there[:, :-1] != leaves[:, None]).all())


def agent_in(world: World, settings: Settings, seed: int) -> UserAgent:
    predicts, binding = settings.method.is_prediction, binding_of(settings)
    words = {*binding.words, *(each.name for each in constructor_parameters(binding.agent_class))}
    roles = {binding.names.role(SETTING, word) for word in words}
    asks = binding.asks_for_actions or roles & {"available", "actions_in"}
    if has_only_exits(world) and not asks and not predicts:
        return AgentWithoutExit(world, settings, seed)
    available = world.action_mask if world.has_unavailable_actions else None
    return UserAgent(settings, world.n_states, world.n_actions, seed, predicts, available, world)


class AgentWithoutExit(UserAgent):
    def __init__(self, world: World, settings: Settings, seed: int) -> None:
        self._exit, self._exits = world.n_actions - 1, ~world.action_mask[:, 0]
        self._meant = 0  # the move that it chose in the exit
        super().__init__(settings, world.n_states, self._exit, seed, world=world)
        self.construction.notes.append("it never asks what a state has, so any move takes an exit")

    def sample_action(self, state: int) -> int:
        action = super().sample_action(state)
        if not self._exits[state]:
            return action
        self._meant = action
        return self._exit

    def predict_action(self, state: int) -> int:
        return self._exit if self._exits[state] else super().predict_action(state)

    def update(self, step: Transition) -> None:
        action, next_action = (
            self._meant if each == self._exit else each for each in (step.action, step.next_action)
        )
        super().update(step._replace(action=action, next_action=next_action))

    def table(self) -> FloatArray:
        moves = super().table()
        return np.column_stack([moves, moves.max(axis=1)])
