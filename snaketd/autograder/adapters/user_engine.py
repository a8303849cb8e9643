"""A user's agent on the same driver as the built-in methods."""

from typing import Any

import numpy as np

from snaketd.algorithms.common.agent import Agent, Transition
from snaketd.algorithms.common.method import skip_refresh
from snaketd.algorithms.common.update_log import log_error, log_value_update
from snaketd.algorithms.config.settings import Settings
from snaketd.array_types import IntArray
from snaketd.autograder.adapters.hidden_exits import agent_in
from snaketd.autograder.adapters.user_agent import UserAgent
from snaketd.autograder.isolation.worker import send_heartbeat
from snaketd.errors import AgentError
from snaketd.training.loop import AgentFunctions
from snaketd.training.state import StopCondition
from snaketd.training.trainer import Trainer
from snaketd.worlds.env import format_unavailable_action
from snaketd.worlds.world import World


class UserEngine(Trainer):
    """Always one run, and never compiled.

    Its table is a copy of the agent's, made after each chunk.
    """

    def __init__(
        self, world: World, settings: Settings, seed: int = 0, first: int = 0, **sizes: Any
    ) -> None:
        super().__init__(world, settings, seed, first, 1, **sizes)
        self.user = self._new_user(int(self.first_run.rng[0]))
        self.understood = self.user.understood  # as it starts, before any setting has fallen
        self.flags = self.flags._replace(needs_next_action=self.user.wants_next_action)
        self._copy_table()

    def _new_user(self, seed: int) -> UserAgent:
        user = agent_in(self.world, self.settings, seed)
        user.impose()
        return user

    def set_world(self, world: World) -> None:
        super().set_world(world)
        self.flags = self.flags._replace(needs_next_action=self.user.wants_next_action)

    def get_greedy_policies(self) -> IntArray:
        playable = enumerate(self.current_world.decision_state_mask.tolist())
        return np.array([[self._predict(state) if plays else -1 for state, plays in playable]])

    def get_agent_functions(self) -> AgentFunctions:
        return AgentFunctions(self._learn, skip_refresh, self._sample)

    def _sample(self, _: Agent, state: int) -> int:
        return self._checked("sample_action", state, self.user.sample_action(state))

    def _predict(self, state: int) -> int:
        send_heartbeat()
        return self._checked("predict_action", state, self.user.predict_action(state))

    def _checked(self, call: str, state: int, action: int) -> int:
        if not self.world.action_mask[state, action]:
            raise AgentError(
                f"{self.user.file}: {call}: "
                f"{format_unavailable_action(self.world, state, action)}. "
                f"An agent that takes every state to have every action cannot play "
                f"{self.world.name}: let __init__ take `available`, which is true for each "
                "[state, action] there is, or try another world"
            )
        return action

    def _copy_table(self) -> None:
        there = self.user.predicts or self.world.action_mask
        self.first_run.q[:] = np.where(there, self.user.table(), -np.inf)

    def _learn(self, agent: Agent, _: None, step: Transition) -> None:
        self.user.update(step)
        send_heartbeat()
        agent.visit_counts[step.state, step.action] += 1
        if agent.update_log is not None:
            # The agent's target is its own affair; all that we can see is how far the value moved.
            old, new = (
                agent.q[step.state, step.action],
                float(self.user.table()[step.state, step.action]),
            )
            log_error(agent, step.state, step.action, new, old)
            log_value_update(agent, step.state, step.action, old, new - old, 1.0, 1.0, new)

    def _run_interpreted(
        self, step_budget: int, stop_condition: StopCondition, update_log: list[Any] | None
    ) -> tuple[int, bool]:
        progress = super()._run_interpreted(step_budget, stop_condition, update_log)
        self._copy_table()
        return progress
