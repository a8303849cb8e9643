"""An agent that runs a built-in method one call at a time, for users' own training loops."""

import math
from contextlib import suppress
from dataclasses import make_dataclass
from functools import cache
from typing import Any

import numpy as np

from snaketd.algorithms.common.agent import NO_ACTION, Agent, Transition
from snaketd.algorithms.common.exploration import get_behavior_probability
from snaketd.algorithms.common.schedules import decay_after_episode
from snaketd.algorithms.config.settings import Settings
from snaketd.array_types import FloatArray
from snaketd.errors import InputError, quote_value
from snaketd.training.array_packing import to_memoryviews
from snaketd.training.batch_loop import refresh_q_table
from snaketd.training.loop import sample_action, update_agent
from snaketd.training.trainer import Trainer
from snaketd.worlds.env import validate_action, validate_index
from snaketd.worlds.world import World

_new_tuple = tuple.__new__  # creates a Transition in half the time of calling the class


class OnlineAgent:
    """An agent with the `sample_action`, `predict_action` and `update` interface of RL courses.

    It runs the same update rules as `train`, in the interpreter. Create one with `make_agent`.
    """

    def __init__(
        self, world: World, settings: Settings, seed: int = 0, uses_demonstrations: bool = False
    ) -> None:
        self.world, self.settings = world, settings
        self.trainer = Trainer(
            world, settings, seed, is_monitored=uses_demonstrations, bucket_count=0
        )
        self.trainer.flags = self.trainer.flags._replace(uses_demonstrations=uses_demonstrations)
        self._algorithm = settings.algorithm
        self._functions = self.trainer.get_agent_functions()
        self._uses_importance_sampling = self._algorithm.uses_importance_sampling
        self._task = to_memoryviews(self.trainer.task)
        self._state_count, self._action_count = world.n_states, world.n_actions
        self._action_mask = world.action_mask.data
        self.trainer.first_run.q[world.terminal] = 0
        # The (state, action) that `update` sampled, for the next call of `sample_action`.
        self._pending_action: tuple[int, int] | None = None
        self.set_update_log(None)

    def set_update_log(self, update_log: list[Any] | None) -> None:
        """Make the update rule append its arithmetic to `update_log`, or stop logging if None."""
        self._agent: Agent = _to_slotted_instance(self.trainer.create_agent_view(update_log))
        self._memory = self.trainer.first_run_view.memory

    @property
    def Q_table(self) -> FloatArray:
        """The estimates, indexed by [state, action], with one column for prediction.

        Terminal states have the value 0, and unavailable actions -∞. Except for batch methods, this
        is the agent's own table, not a copy.
        """
        if self._algorithm.solve_values_fn:
            return np.where(self.world.terminal[:, None], 0.0, self.trainer.get_estimates()[0])
        if self._algorithm.is_approximate:  # terminal states share features with other states
            refresh_q_table(self._algorithm.refresh_fn, self._agent, self.trainer.first_run_view)
            self.trainer.first_run.q[self.world.terminal] = 0
        return self.trainer.first_run.q

    def sample_action(self, state: int) -> int:
        """Sample an action from the behavior policy, which explores.

        Args:
            state: The index of the current state.

        Returns:
            The index of an available action. If the last `update` sampled the next action for
            `state`, this is that action.

        Raises:
            InputError: If `state` is not a valid state index.
        """
        if type(state) is not int or not 0 <= state < self._state_count:
            state = validate_index("state", state, self._state_count)
        if pending_action := self._pending_action:
            self._pending_action = None
            if pending_action[0] == state:
                return pending_action[1]
        return sample_action(self._functions, self._task, self._agent, self._memory, state)

    def predict_action(self, state: int) -> int:
        """Return the greedy action, without exploring.

        Args:
            state: The index of the current state.

        Returns:
            The index of the action with the highest estimate, the lowest among ties. A prediction
            method has no action values, so it samples from its fixed policy.

        Raises:
            InputError: If `state` is not a valid state index.
        """
        if self._agent.flags.is_prediction:
            return self.sample_action(state)
        state = validate_index("state", state, self._state_count)
        self._functions.refresh(self._agent, self._memory, state)
        return int(self.trainer.first_run.q[state].argmax())

    def update(
        self,
        state: int,
        action: int,
        reward: float,
        next_state: int,
        terminated: bool,
        next_action: int | None = None,
        truncated: bool = False,
    ) -> None:
        """Learn from one transition.

        Args:
            state: The state in which the action was taken.
            action: The action that was taken.
            reward: The reward that followed.
            next_state: The state that followed.
            terminated: Whether `next_state` is terminal.
            next_action: The action to be taken in `next_state`. If the update rule needs one and
                this is None, the agent samples one, which `sample_action` returns next.
            truncated: Whether a step limit ended the episode.

        Raises:
            InputError: If an index is out of range, an action is unavailable, `reward` is not
                finite, or importance sampling meets an action of probability 0. The agent is then
                unchanged.
        """
        if not (  # fast path: valid plain ints need no function calls
            type(state) is type(action) is type(next_state) is int
            and 0 <= state < self._state_count
            and 0 <= next_state < self._state_count
            and 0 <= action < self._action_count
            and self._action_mask[state, action]
        ):
            state = validate_index("state", state, self._state_count)
            next_state = validate_index("next_state", next_state, self._state_count)
            action = validate_action(self.world, state, action)
        if type(reward) is not float or not math.isfinite(reward):
            reward = _validate_reward(reward)
        flags = self._agent.flags
        if (
            self._uses_importance_sampling
            and get_behavior_probability(self._agent, state, action) == 0
        ):
            raise InputError(
                f"the agent never takes action {action} in state {state}, "
                "so the importance sampling ratio is undefined"
            )
        if terminated or not flags.needs_next_action:
            next_action = NO_ACTION
        elif next_action is None:
            next_action = self.sample_action(next_state)
            self._pending_action = None if truncated else (next_state, next_action)
        else:
            next_action = validate_action(self.world, next_state, next_action)
        if flags.stores_episode and self._memory.length[0] == self.trainer.task.capacity:
            self.trainer.ensure_capacity(self._memory.length[0])
            self.set_update_log(self._agent.update_log)
        is_truncated = truncated and not terminated
        transition = _new_tuple(
            Transition, (state, action, reward, next_state, next_action, terminated, is_truncated)
        )
        update_agent(self._functions.update, self._agent, self._memory, transition)
        if terminated or truncated:
            decay_after_episode(self._agent)

    def __repr__(self) -> str:
        return f"<{self.settings.method.title} agent for {self.world!r}>"


def _to_slotted_instance(value: Any) -> Any:
    """Copy nested named tuples into instances with `__slots__`.

    Update rules read dozens of fields per step, and Python reads slots faster than tuple fields.
    """
    if not hasattr(value, "_fields"):
        return value
    return _create_slotted_class(value._fields)(*map(_to_slotted_instance, value))


@cache
def _create_slotted_class(field_names: tuple[str, ...]) -> type:
    return make_dataclass("Fields", field_names, slots=True)


def _validate_reward(reward: Any) -> float:
    with suppress(TypeError, ValueError, OverflowError):
        if math.isfinite(reward):
            return float(reward)
    raise InputError(f"reward must be a finite number, not {quote_value(reward)}")
