"""The agent under examination: making one, and recording what it does with the exercise."""

import math

import numpy as np

from snaketd.algorithms.common.agent import Transition
from snaketd.algorithms.common.method import PREDICTION, Method
from snaketd.algorithms.common.update_log import SAMPLED_TERM
from snaketd.algorithms.config.options import Options, merge_options
from snaketd.algorithms.registry import parse_options
from snaketd.array_types import FloatArray
from snaketd.autograder.adapters.user_agent import UserAgent
from snaketd.autograder.checks import exercise, scopes
from snaketd.autograder.checks.evidence import Evidence, Levels, Moment, Round, Rows
from snaketd.errors import AgentError
from snaketd.training.configuration import create_settings, filter_supported_options

_TEMPERATURE = 1.5  # for an agent that takes one in place of ε
_ORDINARY_SIZE = 100  # a table that starts beyond this gets rewards to match


class Candidate:
    def __init__(self, student: Method, method: Method, options: Options) -> None:
        self.student, self.method = student, method
        if student.category == PREDICTION != method.category:
            raise AgentError(
                f"{student.name} keeps one value a state, but {method.title} needs one for each "
                "action"
            )
        usual: Options = exercise.SETTINGS
        if "temperature" in student.option_names and "epsilon" not in student.option_names:
            usual = merge_options(usual, {"temperature": _TEMPERATURE})
        chosen = parse_options(options)
        # K/n is something to find in its updates, and not a number to hand over.
        plain = {
            name: text
            for name, text in options.items()
            if not getattr(chosen.get(name), "visit_offset", 0)
        }
        self.options = filter_supported_options(
            student, filter_supported_options(method, merge_options(usual, plain))
        )
        self._settings = create_settings(exercise.STAGE, student, self.options)
        self.agent = self.new()
        # What its two halves raised, if anything. Either is marked without the other.
        self.acting_error: AgentError | None = None
        self.learning_error: AgentError | None = None
        start = np.abs(self.tables(self.agent))
        largest = float(start[np.isfinite(start)].max(initial=0))
        self.scale = 10.0 ** math.floor(math.log10(largest)) if largest > _ORDINARY_SIZE else 1.0

    def explore_by(self, epsilon: float) -> None:
        """Hand this ε to the agents that are made from now on, if they take one."""
        if "epsilon" in self.options:
            self.options["epsilon"] = epsilon
            self._settings = create_settings(exercise.STAGE, self.student, self.options)

    def new(self, seed: int = 0) -> UserAgent:
        predicts = self.method.category == PREDICTION
        sizes = exercise.N_STATES, exercise.N_ACTIONS
        return UserAgent(self._settings, *sizes, seed, predicts, world=exercise.STAGE)

    def given(self, agent: UserAgent) -> Levels:
        """The settings that it was handed. Of a schedule, the start."""
        values = {
            name: getattr(value, "start", value)
            for name, value in parse_options(self.options).items()
        }
        handed = set(agent.received)
        # A γ that is the α or ε handed to it is one read under the wrong name, and not its own.
        if agent.own_settings().get("gamma") in [
            values.get(each, -1) for each in handed & {"alpha", "epsilon"}
        ]:
            handed.add("gamma")
        numbers = {name: value for name, value in values.items() if isinstance(value, int | float)}
        return {name: value for name, value in numbers.items() if name in handed}

    def tables(self, agent: UserAgent) -> list[FloatArray]:
        if not scopes.DOUBLE.covers(self.method):
            return [agent.table()]
        tables = list(agent.tables())
        if len(tables) != 2:
            raise AgentError(f"{agent.file}: Double Q-learning keeps two tables, such as Q1 and Q2")
        return tables

    def rows(self) -> Rows:
        rows: Rows = np.hstack(self.tables(self.agent)).tolist()
        return rows

    def sit(self) -> Evidence:
        agent, method = self.agent, self.method
        asks_if_greedy = scopes.WATKINS.covers(method) or scopes.IMPORTANCE_SAMPLED.covers(method)
        hears_of_cuts = "truncated" in agent.binding.update.roles
        episodes = exercise.episodes(hears_of_cuts, not asks_if_greedy, self.scale)
        online = scopes.STEPWISE.covers(method) or scopes.TRACED.covers(method)
        start = self.rows()
        if not online or agent.binding.update.takes_episodes:
            rounds = [Round([*map(self.take, steps)], self.rows()) for steps in episodes]
            return Evidence(start, rounds, self.given(agent))
        by_episode = [
            [Round([self.take(step)], self.rows()) for step in steps] for steps in episodes
        ]
        rounds = [each for episode in by_episode for each in episode]
        if "episode" in agent.takes and all(
            len({str(each.table) for each in episode[:-1]}) < 2 for episode in by_episode
        ):
            rounds = [
                _joined(episode) for episode in by_episode
            ]  # it saves its updates for the end
        return Evidence(start, rounds, self.given(agent))

    def let_act(self, state: int) -> None:
        """Before an update, as in any real loop, since ε may fall with each call."""
        try:
            self.agent.sample_action(state)
        except AgentError as error:
            self.acting_error = self.acting_error or error

    def take(self, step: Transition) -> Moment:
        agent = self.agent
        if self.method.category != PREDICTION:
            self.let_act(step.state)
        before = agent.own_settings()
        agent.update(step)
        moment = Moment(step, before, agent.own_settings())
        if self.picks_next_action and not step.terminated:
            picked = agent.sample_action(step.next_state)
            return moment._replace(step=step._replace(next_action=picked))
        return moment

    @property
    def lacks_next_action(self) -> bool:
        needed = scopes.ON_POLICY.covers(self.method) or scopes.WATKINS.covers(self.method)
        return (
            needed
            and "next_action" not in self.agent.takes
            and not self.agent.binding.update.takes_episodes
        )

    @property
    def picks_next_action(self) -> bool:
        """SARSA may choose its next action as it updates, so long as it then takes it."""
        return self.lacks_next_action and scopes.Scope("step", (SAMPLED_TERM,)).covers(self.method)


def _joined(rounds: list[Round]) -> Round:
    return Round([moment for each in rounds for moment in each.moments], rounds[-1].table)
