"""Calling a user's class or function: what each of its parameters is handed."""

import inspect
import random
from abc import ABC, abstractmethod
from functools import cached_property
from inspect import Parameter
from typing import Any

import numpy as np

from snaketd.algorithms.common.schedules import Schedule
from snaketd.autograder.adapters.user_code import UserCode
from snaketd.autograder.introspection import usage
from snaketd.autograder.introspection.binding import Binding
from snaketd.autograder.introspection.calls import is_needed
from snaketd.autograder.introspection.env_spec import EnvForAgent, Premises
from snaketd.autograder.introspection.epsilon_decay import (
    MEANINGS,
    DecayUse,
    decay_for,
    decay_use,
    usual_schedule,
)
from snaketd.autograder.introspection.names import SETTING, settle
from snaketd.autograder.introspection.user_config import NOTHING, Configuration, own_config
from snaketd.autograder.loader.error_reporting import guarded

# For a parameter that has no default, when the user gives no value.
FALLBACKS = {
    "alpha": 0.1,
    "epsilon": 0.1,
    "temperature": 1.0,
    "initial": 0.0,
    "lambda": 0.5,
    "n": 3,
}
UNLIMITED = {"episodes": 500, "max_steps": 1000}  # the agent plays neither, but may plan by them
FALLING = ("epsilon_start", "epsilon_end", "epsilon_decay")
SIZES = ("n_states", "n_actions", "states", "actions", "ncol", "nrow", "env")
CARRIED = ("n_states", "n_actions", "gamma", "seed")  # by any cfg, and any **keywords


def constructor_parameters(agent_class: type[Any]) -> list[Parameter]:
    """Those of its bases too, where it passes *arguments or **keywords on to them."""
    try:
        parameters = list(inspect.signature(agent_class).parameters.values())
    except ValueError:
        return []
    kinds = {each.kind for each in parameters}
    bases = getattr(agent_class, "__mro__", ())[1:-1]  # a plain function has none
    base = next((each for each in bases if "__init__" in vars(each)), None)
    passes_on = "__init__" in usage.words_in(filter(inspect.isfunction, [agent_class.__init__]))
    if not (base and passes_on and kinds & {Parameter.VAR_KEYWORD, Parameter.VAR_POSITIONAL}):
        return parameters
    own = [each for each in parameters if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]
    kind = Parameter.KEYWORD_ONLY if Parameter.VAR_KEYWORD in kinds else Parameter.POSITIONAL_ONLY
    taken = {each.name for each in own}
    inherited = [each for each in constructor_parameters(base) if each.name not in taken]
    return own + [
        each
        if not each.kind <= each.KEYWORD_ONLY or each.kind is each.VAR_POSITIONAL
        else each.replace(kind=kind)
        for each in inherited
    ]


class Construction(ABC):
    """`given` holds the settings that the user gave, and γ. The agent's own stand for the rest."""

    def __init__(self, user: UserCode, premises: Premises, given: dict[str, Any]) -> None:
        self.user, self.premises, self.given = user, premises, given
        self.names = user.names
        self.handed: dict[str, Any] = {}  # by the parameters' and the cfg's own names
        self.notes: list[str] = []
        self._parameters = constructor_parameters(user.callee)
        self._declared = {each.name for each in self._parameters}
        self.counts_greed = False  # what it keeps as ε is the chance of a greedy move
        self._read: set[str] = set()
        self._cfg: Configuration | None = None

    @property
    def taken(self) -> dict[str, Any]:
        """What it was handed. Of a cfg, only that counts which the agent reads."""
        if self._cfg is None:
            return self.handed
        stepping = self.user.words_while_stepping
        keeps_cfg = any(self.names.role(SETTING, word) == "cfg" for word in stepping)
        read = self._read | self._declared | (stepping if keeps_cfg or not self._read else set())
        return {name: value for name, value in self.handed.items() if name in read}

    @property
    def received(self) -> set[str]:
        roles = {role for name in self.taken if (role := self.names.role(SETTING, name))}
        return roles | ({"epsilon"} if roles & {"epsilon_start", "greediness"} else set())

    @property
    def carries_schedules(self) -> bool:
        """Whether the agent can have been told how ε falls. A cfg may be read at any time."""
        unread = self._cfg is not None and "epsilon" not in self.received
        return unread or "epsilon_decay" in self.received

    def instance(self) -> Any:
        # Most first agents draw from these two, so seeding them makes their runs repeat.
        random.seed(self.premises.seed)
        np.random.seed(self.premises.seed)
        self._replace_globals()
        parameters = self._parameters
        placed = max(
            (at + 1 for at, each in enumerate(parameters) if each.kind is each.POSITIONAL_ONLY),
            default=0,
        )
        arguments, keywords = [], dict[str, Any]()
        for at, parameter in enumerate(parameters):
            if parameter.kind is parameter.VAR_KEYWORD:
                keywords |= self._any_keywords(parameters)
            elif parameter.kind is not parameter.VAR_POSITIONAL:
                value = self._argument(parameter)
                if at < placed:
                    arguments.append(parameter.default if value is NOTHING else value)
                elif value is not NOTHING:
                    keywords[parameter.name] = value
        return guarded(self.user.file, self.user.callee, *arguments, **keywords)

    def _replace_globals(self) -> None:
        """A class written in a script often reads the script's `env` or N_ACTIONS."""
        namespace = self.user.namespace
        for name in sorted(usage.globals_in(self.user.code) & self.user.variables):
            old = namespace.get(name)
            is_code = callable(old) or inspect.ismodule(old)
            if self.names.role(SETTING, name) in SIZES and not is_code:
                namespace[name] = self._supply(name, True, old)
                self._declared.add(name)

    def _argument(self, parameter: Parameter) -> Any:
        name, needed = parameter.name, is_needed(parameter)
        if self.names.role(SETTING, name) == "cfg":
            return self._configuration(parameter)
        value = self._supply(name, needed, None if needed else parameter.default)
        if value is NOTHING and needed:
            raise self.user.error(
                f"cannot tell what __init__ means by '{name}'; give it a default, or "
                f"{settle('ROLE', name)} (such as n_states, n_actions, alpha, gamma or epsilon), "
                f"or values.{name} = VALUE"
            )
        return value

    def _any_keywords(self, parameters: list[Parameter]) -> dict[str, Any]:
        taken = {self.names.role(SETTING, each.name) for each in parameters}
        roles = [role for role in (*CARRIED, *self.given) if role not in taken]
        if not self.premises.available.all():
            roles.append("available")
        spelt = [word for word in self.user.words if self.names.role(SETTING, word) in roles]
        usual = ["lambda_" if role == "lambda" else role for role in roles]
        return {name: self._supply(name, False) for name in (*usual, *sorted(spelt))}

    def _configuration(self, parameter: Parameter) -> Configuration:
        source, own = own_config(self.user, parameter)
        cfg = self._cfg = Configuration(self._supply, self._read)
        guarded(self.user.file, cfg.adopt, own)
        for name in (*cfg, *CARRIED, *self.names.values):
            old = dict.get(cfg, name)
            replaceable = isinstance(name, str) and not isinstance(old, str) and not callable(old)
            if replaceable and (value := self._supply(name, False, old)) is not NOTHING:
                cfg[name] = value
        for word in sorted(self.user.words_while_stepping - set(cfg)):
            if self.names.role(SETTING, word) in self.given:  # it may read these only later
                cfg[word] = self._supply(word, False)
        if source:
            self.notes.append(f"{parameter.name} starts from {source}")
        return cfg

    def _supply(self, name: str, needed: bool, own: Any = None) -> Any:
        value = self.names.values.get(name, NOTHING)
        role = self.names.role(SETTING, name) or ""
        if value is NOTHING or role in self.given:
            value = self.value(role, name, needed, own)
        if value is not NOTHING:
            self.handed[name] = value
        if (
            role == "gamma"
            and isinstance(own, int | float)
            and own != value
            and self.premises.world
        ):
            self.notes.append(f"{name} is {value:g} in place of its own {own:g}; --gamma sets it")
        return value

    def value(self, role: str, name: str = "", needed: bool = True, own: Any = None) -> Any:
        """NOTHING where the agent's own default should stand."""
        premises = self.premises
        if role in ("n_states", "n_actions", "ncol", "nrow", "seed"):
            return getattr(premises, role)
        if role in ("states", "actions"):
            return self._collection(role, name, own)
        if role == "actions_in":
            return lambda state: np.flatnonzero(premises.available[state]).tolist()
        if role == "greediness":
            self.counts_greed = own is None or own > 0.5
            epsilon = self.value("epsilon", name, needed)
            return 1 - epsilon if self.counts_greed and epsilon is not NOTHING else epsilon
        if role == "policy" and needed:  # to act by, but it is the given policy that acts
            return np.full((premises.n_states, premises.n_actions), 1 / premises.n_actions)
        if role in FALLING:
            return self._falling(role, name, needed, own)
        if role in self.given:
            given = self.given[role]
            return given.start if isinstance(given, Schedule) else given
        if role == "env":
            return self.env
        if role == "available":
            return premises.available.copy()
        if role == "rng" and (needed or (own is None and "default_rng" in self.user.words)):
            old_style = {"rand", "randint"} & self.user.words
            return (np.random.RandomState if old_style else np.random.default_rng)(premises.seed)
        return {**FALLBACKS, **UNLIMITED}.get(role, NOTHING) if needed else NOTHING

    @cached_property
    def env(self) -> EnvForAgent:
        def size_called(name: str) -> Any:
            role = self.names.role(SETTING, name) or ""
            return self.value(role, name) if role in SIZES else NOTHING

        env = EnvForAgent(self.premises)
        env.supply = size_called
        return env

    def _collection(self, role: str, name: str, own: Any) -> Any:
        """A count, a list or a space, by its default or by what the code does with it."""
        uses = usage.uses_of(name, self.user.code) & {"space", "list"}
        by_default = "list" if isinstance(own, list | tuple | range) else "count"
        form = self.names.chosen.get(f"{role}_is") or max(uses, default=by_default)
        count = getattr(self.premises, f"n_{role}")
        if form == "space":
            return self.env.action_space if role == "actions" else self.env.observation_space
        return list(range(count)) if form == "list" else count

    @abstractmethod
    def decay_use(self) -> DecayUse: ...

    def _falling(self, role: str, name: str, needed: bool, own: Any) -> Any:
        schedule = self.given.get("epsilon")
        if schedule is None and not needed:
            return NOTHING
        use = self.decay_use()
        schedule = schedule or usual_schedule(use)
        if role != "epsilon_decay":
            return schedule.start if role == "epsilon_start" else schedule.end
        if not use.meaning and own is not None and schedule.is_constant:
            return NOTHING
        decay = decay_for(self.user, use, schedule, own)
        if use.meaning:
            self.notes.append(f"{name} is {MEANINGS[use.meaning]}")
        return decay


class ClassConstruction(Construction):
    user: Binding

    def decay_use(self) -> DecayUse:
        return decay_use(self.user)
