"""A user's own agent class, behind one interface, whatever it calls its parts."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from snaketd.algorithms.common.agent import Transition
from snaketd.algorithms.common.method import PREDICTION, Method
from snaketd.algorithms.common.schedules import Schedule
from snaketd.algorithms.config.settings import EXPLICIT_GAMMA_KEY, Settings
from snaketd.array_types import BoolArray, FloatArray
from snaketd.autograder.adapters.stepping import StepFeeder
from snaketd.autograder.introspection.agent_kind import method_for
from snaketd.autograder.introspection.binding import Binding
from snaketd.autograder.introspection.calls import PER_CALL, MethodCall
from snaketd.autograder.introspection.construction import ClassConstruction
from snaketd.autograder.introspection.descriptions import understood
from snaketd.autograder.introspection.env_spec import premises_for
from snaketd.autograder.introspection.epsilon_decay import decay_left_to_the_loop, lowered
from snaketd.autograder.introspection.names import DEFAULT_NAMES, Names
from snaketd.autograder.introspection.user_settings import TUNABLE, OwnSettings
from snaketd.autograder.introspection.user_tables import (
    UserTable,
    clear_traces,
    table_names,
    traces_of,
)
from snaketd.autograder.loader.error_reporting import guarded
from snaketd.autograder.loader.submission import Submission
from snaketd.errors import AgentError, InputError, quote_value
from snaketd.worlds.world import World
lazy from snaketd.autograder.adapters.user_engine import UserEngine

_bindings: dict[type[Any], Binding] = {}  # a Method holds only the class


def method_from(submission: Submission) -> Method:
    binding = Binding(submission.the_agent(), submission.names, submission.file)
    binding.notes, binding.variables = submission.notes, submission.variables
    _bindings[binding.agent_class] = binding
    return replace(method_for(binding), trainer_factory=UserEngine)


def create_class_method(agent_class: type[Any], names: Names = DEFAULT_NAMES) -> Method:
    binding = Binding(agent_class, names)
    _bindings[binding.agent_class] = binding
    return replace(method_for(binding), trainer_factory=UserEngine)


def binding_of(settings: Settings) -> Binding:
    assert settings.method.user_agent is not None
    return _bindings[settings.method.user_agent]


class UserAgent:
    """One instance of a user's class, with every call checked.

    `update(step)` is all that learning needs: it gathers whole episodes, calls the hooks between
    them, and sends an agent that takes no end flag to an end that keeps the value 0.
    """

    def __init__(
        self,
        settings: Settings,
        n_states: int,
        n_actions: int,
        seed: int,
        state_values: bool = False,
        available: BoolArray | None = None,  # only if some state lacks an action
        world: World | None = None,  # for a constructor that takes env, ncol or nrow
    ) -> None:
        binding = self.binding = binding_of(settings)
        self.file, self.n_actions = binding.file, n_actions
        self.predicts = settings.method.category == PREDICTION
        if self.predicts and not state_values:
            raise binding.error("keeps one value a state, and not one for each action")
        self.shape = (n_states, 1 if state_values else n_actions)
        self.takes = self._roles_taken()
        self.wants_next_action = "next_action" in self.takes
        self.has_predict = binding.predict is not None
        self.given, self._gamma_given = _given(settings), settings.get_value(EXPLICIT_GAMMA_KEY)
        flagless = "next_state" in self.takes and "terminated" not in self.takes
        self.premises, self.end_state = premises_for(
            (n_states, n_actions), seed, available, world, flagless
        )
        self.construction = ClassConstruction(binding, self.premises, self.given)
        self.instance = self.construction.instance()
        self.own = OwnSettings(binding, self.instance, self.construction.counts_greed)
        self._tables = [
            UserTable(binding, self.instance, name, self.shape)
            for name in table_names(binding, self.instance)
        ]
        self._read: FloatArray | None = None  # the table, until the agent is next called
        self._values: dict[str, Any] = {}
        self._held: dict[str, Schedule] = {}
        self._echoed: set[str] = set()  # its own attributes, which it wants handed back at calls
        self._clear_the_end()
        self._feeder = StepFeeder(binding, self._bind, self._values, self.end_state)
        self._sample = self._bind(binding.sample) if binding.sample else None
        self._predict = self._bind(binding.predict) if binding.predict else None
        grows = self._sample and not state_values and self._tables[0].grows
        self._unmet = set(range(n_states) if grows else ())  # it may have no rows for these
        self._follow_schedules()
        self._lower_epsilon_for_it()
        self._clear_traces_for_it()

    def _roles_taken(self) -> set[str]:
        update = self.binding.update
        gathers = update.takes_episodes or self.binding.finish
        return update.roles | ({"episode", "truncated"} if gathers else set())

    def _clear_the_end(self) -> None:
        if self.end_state is None:
            return
        for table in self._tables:
            if not table.has_row(self.end_state):
                raise self.binding.error(
                    "its update takes no end flag, so it needs a spare state for episodes to end "
                    f"in, but {table.name} has a fixed size; let __init__ take n_states"
                )
            table.write({self.end_state: [0.0] * self.shape[1]})

    def _bind(self, call: MethodCall) -> Callable[[Mapping[str, Any]], Any]:
        wanted = (each.role for each in call.slots if each.role in self.given or not each.optional)
        for role in {*PER_CALL, "episodes"}.intersection(wanted):
            own = self.own.now().get(role) if role not in self.given else None
            self._values[role] = self.construction.value(role) if own is None else own
            self._echoed |= set() if own is None else {role}
        return partial(
            guarded, self.file, call.bound_to(self.instance, {*self.given, "episode_number"})
        )

    @property
    def received(self) -> set[str]:
        """The settings that it was handed, by its constructor or at each call."""
        slots = (slot for call in self.binding.stepping for slot in call.slots)
        per_call = {slot.role for slot in slots if slot.role in self.given or not slot.optional}
        return self.construction.received | (per_call & set(TUNABLE))

    @property
    def understood(self) -> list[str]:
        """Lines for the user."""
        tables = [each.name for each in self._tables]
        ours = {*self.construction.received, *self._held, *(self.received & set(self.given))}
        own = self.own_settings([role for role in TUNABLE if role not in ours])
        return understood(self.construction, tables, self.predicts, own, self.end_state)

    def name_of(self, role: str) -> str:
        """What it calls its table, update, sample or predict."""
        binding = self.binding
        calls = {
            "update": binding.update,
            "sample": binding.sample,
            "predict": binding.predict,
        }
        return self._tables[0].name if role == "table" else getattr(calls[role], "name", role)

    def own_settings(self, roles: Collection[str] = TUNABLE) -> dict[str, float]:
        """The values that it works with at this moment, where its attributes or calls show them."""
        handed = {role: self._values[role] for role in roles if role in self._values}
        return self._own_now(roles) | handed | self._own_now(self._echoed & set(roles))

    def _own_now(self, roles: Collection[str]) -> dict[str, float]:
        return {role: value for role, value in self.own.now().items() if role in roles}

    def set_setting(self, role: str, value: float) -> bool:
        """False if it keeps no such setting."""
        per_call = role in self._values
        if per_call:
            self._values[role] = value
        return self.own.set(role, value) or per_call

    def _follow_schedules(self) -> None:
        for role, value in self.given.items():
            if isinstance(value, Schedule) and not value.is_constant:
                falls_itself = role == "epsilon" and self.construction.carries_schedules
                if not value.visit_offset and self.set_setting(role, value.start):
                    self._held[role] = value
                elif not falls_itself:
                    raise InputError(
                        f"{self.binding.name} takes {role} as a plain number, not {value}"
                    )

    def _lower_epsilon_for_it(self) -> None:
        meaning = "epsilon" not in self.given and decay_left_to_the_loop(self.binding)
        if meaning and {"epsilon", "epsilon_decay"} <= set(self.own.now()):
            self.construction.notes.append(
                f"ε falls by its {meaning} each episode, as in its own loop"
            )
            self._feeder.at_end.append(
                lambda _: self.own.set("epsilon", lowered(self.own.now(), meaning))
            )

    def _clear_traces_for_it(self) -> None:
        """One that is never told of an episode's end leaves that to its own loop."""
        binding = self.binding
        if self.takes & {"terminated", "truncated"} or binding.at_start or binding.at_end:
            return
        for name in traces_of(binding, self.instance):
            self.construction.notes.append(f"{name} is cleared each episode, as in its own loop")
            self._feeder.at_end.append(partial(clear_traces, self.instance, name))

    def impose(self) -> None:
        """For training: a setting that the user gave replaces one that the agent fixed itself."""
        for role, value in self.given.items():
            by_default = role == "gamma" and not self._gamma_given
            if role not in self.received and role not in self._held and not by_default:
                schedule = value if isinstance(value, Schedule) else Schedule(value, value)
                if role != "initial" and self.set_setting(role, schedule.start):
                    self._held[role] = schedule

    def _hold(self) -> None:
        for role, schedule in self._held.items():
            self.set_setting(role, schedule.get_value(self._feeder.steps, self._feeder.episodes))
        if self._echoed:
            self._values |= self._own_now(self._echoed)

    def sample_action(self, state: int) -> int:
        if self._sample is None:
            raise self.binding.lacks_sampling()
        self._unmet.discard(state)
        self._feeder.begin()
        self._hold()
        action = self._sample(self._asking(state, exploring=True))
        return self._checked("sample", state, action)

    def predict_action(self, state: int) -> int:
        if self._predict is not None:
            action = self._predict({**self._asking(state, exploring=False), "epsilon": 0.0})
            # Other names are also given to methods that list the best actions, or their values.
            if self.name_of("predict") == "predict_action" or _is_whole(_unwrapped(action)):
                return self._checked("predict", state, action)
            self._predict, self.has_predict = None, False
        if self._read is None:
            self._read = np.mean(self.tables(), axis=0)
        return int(np.where(self.premises.available[state], self._read[state], -np.inf).argmax())

    def _asking(self, state: int, exploring: bool) -> dict[str, Any]:
        values, self.premises.state = self._values, state
        values["state"], values["exploring"], values["not_exploring"] = (
            state,
            exploring,
            not exploring,
        )
        if self.binding.asks_for_actions:
            mask = self.premises.available[state]
            values["action_mask"] = mask.astype(np.int8)
            values["legal_actions"] = np.flatnonzero(mask).tolist()
        return values

    def _checked(self, role: str, state: int, action: Any) -> int:
        if not _is_whole(action := _unwrapped(action)) or not 0 <= action < self.n_actions:
            is_told = self.construction.received & {"n_actions", "actions", "env", "cfg"}
            fixed = _is_whole(action) and action > 0 and not is_told
            raise AgentError(
                f"{self.file}: {self.name_of(role)}({state}) returned "
                f"{int(action) if _is_whole(action) else quote_value(action)}, "
                f"not 0 to {self.n_actions - 1}"
                + "; it is written for more actions than this world has"
                * bool(fixed)
            )
        return int(action)

    def update(self, step: Transition) -> None:
        if step.state in self._unmet:
            self.sample_action(step.state)
        self._read = None
        self._feeder.begin()
        self._hold()
        self._feeder.feed(step)

    def tables(self) -> list[FloatArray]:
        """One, or the two of Double Q-learning. States not yet met count as its default."""
        return [each.read() for each in self._tables]

    def table(self) -> FloatArray:
        first, *others = self.tables()
        return (first + others[0]) / 2 if others else first

    def write(self, values: FloatArray) -> bool:
        """Put values into each of its tables. False where that cannot be done."""
        self._read, rows = None, dict(enumerate(np.reshape(values, self.shape)))
        return all(each.write(rows) for each in self._tables)

    @property
    def holds_integers(self) -> bool:
        return self._tables[0].holds_integers


def _is_whole(action: object) -> bool:
    return isinstance(action, int | np.integer)


def _unwrapped(action: Any) -> Any:
    """The number in an array of one, as np.random.choice(actions, 1) gives."""
    return action.item() if isinstance(action, np.ndarray) and action.size == 1 else action


def _given(settings: Settings) -> dict[str, Any]:
    return {role: value for role in TUNABLE if (value := settings.get_value(role)) is not None}
