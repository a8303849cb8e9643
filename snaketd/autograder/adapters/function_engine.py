"""A user's function as a Method, and the engine that plays out its episodes."""

from typing import Any

from snaketd.algorithms.common.agent import Agent
from snaketd.algorithms.common.exploration import is_greedy
from snaketd.algorithms.common.method import (
    CONTROL,
    OPTIMAL_VALUES,
    POLICY_VALUES,
    PREDICTION,
    Method,
)
from snaketd.algorithms.td import Q_LEARNING, SARSA
from snaketd.array_types import IntArray
from snaketd.autograder.adapters.function_agent import FunctionAgent
from snaketd.autograder.adapters.function_call import EPISODES
from snaketd.autograder.adapters.user_engine import UserEngine
from snaketd.autograder.introspection.construction import FALLBACKS
from snaketd.autograder.introspection.function_trial import practice_world, try_out
from snaketd.autograder.introspection.user_function import UserFunction
from snaketd.autograder.introspection.user_tables import columns_in
from snaketd.errors import AgentError
from snaketd.training import array_packing
from snaketd.training.initialization import NO_LIMIT
from snaketd.training.loop import begin_segment, can_take_step, run_episode
from snaketd.training.state import StopCondition, Task, record_episode


def create_function_method(user: UserFunction) -> Method:
    takes = [role for role in FALLBACKS if user.takes(role, f"{role}_start", "cfg")]
    takes += ["epsilon"] * (user.takes("greediness") and "epsilon" not in takes)
    own = user.own_number("episodes")
    episodes = int(own or (EPISODES if user.takes("episodes", "sweeps", "cfg") else NO_LIMIT))
    traits: dict[str, Any] = {
        "user_agent": user,
        "trainer_factory": FunctionEngine,
        "default_episode_count": episodes,
    }
    if _keeps_state_values(user):
        options = ("gamma", *takes, "policy", "max-steps")
        return Method(user.name, user.name, PREDICTION, SARSA, POLICY_VALUES, options, **traits)
    options = ("gamma", *takes, "max-steps")
    return Method(user.name, user.name, CONTROL, Q_LEARNING, OPTIMAL_VALUES, options, **traits)


def _keeps_state_values(user: UserFunction) -> bool:
    try:
        table = try_out(user, practice_world(), {"gamma": 0.9}, to_see_table=True).table
        columns = None if table is None else columns_in(table)
    except AgentError, ValueError:  # the real run will say what is wrong
        columns = None
    return columns == 1 if columns else user.takes("policy")


class FunctionEngine(UserEngine):
    """The function says when an episode is over, as it may have a step limit of its own."""

    user: Any

    def _new_user(self, seed: int) -> Any:
        return FunctionAgent(self.settings, self.world, seed)

    def get_greedy_policies(self) -> IntArray:
        actions: IntArray = self.all_runs.q.argmax(axis=2)
        actions[:, ~self.current_world.decision_state_mask] = -1
        return actions

    def _run_interpreted(
        self, step_budget: int, stop_condition: StopCondition, update_log: list[Any] | None
    ) -> tuple[int, bool]:
        user, clock = self.user, self.first_run_view.progress.counters
        if not user.has_begun:
            user.begin(self.planned_episode_count or self.settings.method.default_episode_count)
            self.understood = user.understood
            self._copy_table()
        task, agent = (
            array_packing.to_memoryviews(self.task)._replace(max_steps=NO_LIMIT),
            self.create_agent_view(update_log),
        )
        goal_now = StopCondition(
            stop_condition.episode_limit,
            min(clock.step_count + step_budget, stop_condition.step_limit),
        )
        paused = False
        while can_take_step(task, agent, self.first_run_view, goal_now) and not (
            paused or self.is_finished
        ):
            paused = self._take_step(task, agent)
            self.is_finished = user.has_returned
        self._copy_table()
        return int(
            clock.episode_count >= stop_condition.episode_limit
            or clock.step_count >= stop_condition.step_limit
        ), paused

    def _take_step(self, task: Task, agent: Agent) -> bool:
        user, run = self.user, self.first_run_view
        clock = run.progress.counters
        begin_segment(task, agent, run, 1)
        if (action := user.sample_action(clock.state)) is None:
            return False
        clock.state, clock.action = user.state, action
        if agent.flags.is_monitored and not agent.flags.is_prediction:
            agent.monitor.last_step.is_next_exploratory = not is_greedy(agent, clock.state, action)
        paused = run_episode(self.get_agent_functions(), task, agent, run, clock.episode_step + 1)
        if clock.episode_step and not user.is_playing:
            record_episode(agent, run.progress, True)
        return paused
