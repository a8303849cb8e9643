"""Agents written for RL-Glue, whose calls each learn from one step and choose the next action."""

from typing import Any

from snaketd.autograder.introspection.names import STEP, Names

GLUE_METHODS = ("agent_init", "agent_start", "agent_step", "agent_end")


def is_glue(agent_class: type[Any]) -> bool:
    return all(callable(getattr(agent_class, name, None)) for name in GLUE_METHODS)


def unglued(agent_class: Any, names: Names) -> type[Any]:
    """A subclass with the usual methods."""

    class Stepped(agent_class):  # type: ignore[misc]
        def __init__(self, agent_info: Any) -> None:
            super().__init__()
            self.agent_init(agent_info)
            self._chosen: dict[int, int] = {}  # by agent_step, for the state that it was shown
            self._started = False

        def sample_action(self, state: int) -> Any:
            chosen, self._chosen, self._started = self._chosen, {}, True
            return chosen[state] if state in chosen else self.agent_start(state)

        def update(
            self,
            state: int,
            action: int,
            reward: float,
            next_state: int,
            terminated: bool,
            truncated: bool,
        ) -> None:
            if not self._started:
                self.agent_start(state)
            # A check, or a policy to predict, may take another action than the one that it chose.
            taken = {"previous_state": state, "previous_action": action}
            for name in list(vars(self)):
                if (role := names.role(STEP, name) or "") in taken:
                    setattr(self, name, taken[role])
            self._started = not (terminated or truncated)
            if terminated:
                self.agent_end(reward)
            else:
                choice = self.agent_step(reward, next_state)
                self._chosen = {} if truncated else {next_state: choice}

    Stepped.__name__, Stepped.__module__ = agent_class.__name__, agent_class.__module__
    return Stepped
