"""One call of a user's function on a world: what it is handed, and the table that comes back."""

import ast
import inspect
from collections.abc import Mapping
from functools import cached_property
from inspect import Parameter
from typing import Any, NamedTuple

import numpy as np

from snaketd.array_types import FloatArray
from snaketd.autograder.adapters.function_env import Dialect, FunctionEnv, StepSource
from snaketd.autograder.adapters.hidden_exits import has_only_exits
from snaketd.autograder.adapters.policy_argument import DrawnActions, as_array
from snaketd.autograder.introspection import usage
from snaketd.autograder.introspection.calls import is_needed
from snaketd.autograder.introspection.construction import SIZES, Construction
from snaketd.autograder.introspection.descriptions import shown
from snaketd.autograder.introspection.env_spec import premises_for
from snaketd.autograder.introspection.epsilon_decay import DecayUse, meanings_in
from snaketd.autograder.introspection.frame_inspector import Onlooker
from snaketd.autograder.introspection.names import SETTING, settle
from snaketd.autograder.introspection.user_config import NOTHING
from snaketd.autograder.introspection.user_function import UserFunction
from snaketd.autograder.introspection.user_tables import Shape, fresh_values, table_array
from snaketd.errors import quote_value
from snaketd.solvers.policies import normalize_action_mask
from snaketd.worlds.world import World

EPISODES = 1000  # for a function that must be told, when the user has not said
STEPS_AN_EPISODE = 20  # for one that counts steps instead


class Manner(NamedTuple):
    """How a function expects to be called."""

    dialect: Dialect
    wants_chances: bool = True  # from its policy, and not an action


class FunctionCall(Construction):
    """`given` is by role, and its `policy` is an array of chances."""

    user: UserFunction

    def __init__(
        self,
        user: UserFunction,
        manner: Manner,
        world: World,
        source: StepSource,
        given: Mapping[str, Any],
        seed: int = 0,
        max_steps: int = 0,
    ) -> None:
        asks = "action_mask" in user.words or "policy" in given
        self.hides_exit = user.plays and not asks and has_only_exits(world)
        shape = world.n_states, world.n_actions - self.hides_exit
        available = None if self.hides_exit else world.action_mask
        # Most loops count on an end keeping the value 0, and nothing shows which do not.
        premises, self.end_state = premises_for(shape, seed, available, world, user.plays)
        super().__init__(user, premises, dict(given))
        self.manner, self.onlooker = manner, Onlooker(user)
        self._source, self._max_steps = source, max_steps
        self.spare = self._spare()

    def _spare(self) -> dict[str, Any]:
        """By role, for parameters that have no default."""
        premises, episodes = self.premises, self.given.get("episodes", EPISODES)
        return {
            "episodes": episodes,
            "sweeps": episodes,
            "total_steps": STEPS_AN_EPISODE * episodes,
            "max_steps": self._max_steps or 1000,
            "table": np.zeros((premises.n_states, premises.n_actions)),
            "state_values": np.zeros(premises.n_states),
        }

    @cached_property
    def env(self) -> FunctionEnv:
        env = FunctionEnv(self.premises, self._source, self.manner.dialect, self._max_steps)
        env.supply = lambda name: (
            self.value(role, name)
            if (role := self.names.role(SETTING, name) or "") in SIZES
            else NOTHING
        )
        return env

    def _argument(self, parameter: Parameter) -> Any:
        name, role = parameter.name, self.user.roles.get(parameter.name, "")
        if role == "cfg":
            return super()._argument(parameter)
        needed = is_needed(parameter)
        value = self._supply(name, needed, None if needed else parameter.default)
        if value is NOTHING and name in self.user.helpers:
            value = self.user.helpers[name]
            self.notes.append(f"{name} is the file's {value.__name__}")
        if value is NOTHING and role:  # a table, or an environment under a name of its own
            value = self.value(role, name, needed, None if needed else parameter.default)
        if value is NOTHING and needed:
            raise self.user.error(
                f"cannot tell what it means by '{name}'; give it a default, or "
                f"{settle('ROLE', name)} (such as env, episodes, alpha, gamma or epsilon), "
                f"or values.{name} = VALUE"
            )
        if value is not NOTHING:
            self.handed[name] = value
        return value

    def value(self, role: str, name: str = "", needed: bool = True, own: Any = None) -> Any:
        if role == "P":
            return self.env.P
        if role in ("alpha_start", "alpha_end"):
            return super().value("alpha", name, needed, own)
        if needed and role in self.spare and role not in self.given:
            return self.spare[role]
        if role in ("policy", "behaviour") and (needed or role in self.given):
            return self._policy(self.given.get(role))
        return super().value(role, name, needed, own)

    def _policy(self, given: FloatArray | None) -> Any:
        chances = normalize_action_mask(self.premises.available)
        if given is not None:
            played = np.flatnonzero(given.sum(axis=1) > 0)
            chances[played] = given[played]
        seed = self.premises.seed
        return as_array(chances) if self.manner.wants_chances else DrawnActions(chances, seed)

    def decay_use(self) -> DecayUse:
        """ε falls with each step only if that is written inside the loop of one episode."""
        trees = [usage.tree_of(each) for each in self.user.code]
        meanings = {each for tree in trees for each in meanings_in(tree, self.user)}
        loops = (
            each for each in usage.nodes_in(self.user.code) if isinstance(each, ast.For | ast.While)
        )
        inner = [
            each
            for each in loops
            if ".step(" in (text := ast.unparse(each)) and ".reset(" not in text
        ]
        per_step = any(any(meanings_in(each, self.user)) for each in inner)
        meaning = self.names.chosen.get("decay_is") or (
            "?" if len(meanings) > 1 else "".join(meanings)
        )
        return DecayUse(meaning, per_episode=not per_step, when_acting=per_step)

    def result(self) -> Any:
        """All that the function returns."""
        lent = {role: self.value(role) for role in ("env", "P") if self.user.globals_for(role)}
        lent |= {role: value for role, value in self.given.items() if role == "episodes"}
        with self.user.fresh_globals(lent):
            result = self.instance()
            if result is None:  # it may have filled in a table that it was handed, or a global
                return self.onlooker.table(self.onlooker.globals() | self.handed)
        return result

    def run(self) -> Any:
        """The table that it returns, in whatever form it keeps it."""
        return self.onlooker.table_in(self.result())

    def read(self, table: Any, shape: Shape) -> FloatArray:
        try:
            return _as_array(table, shape)
        except (TypeError, ValueError) as error:
            holds = "a value" if shape[1] == 1 else f"{shape[1]} values"
            got = f"returns {quote_value(table)}" if np.isscalar(table) or table is None else error
            raise self.user.error(
                f"it must return its table, alone or first in a tuple, with {holds} for each of "
                f"{shape[0]} states, but {got}"
            ) from None

    def glimpse(self, table: Any, shape: Shape) -> FloatArray | None:
        """The same, for what may turn out to be no table."""
        try:
            return None if table is None else _as_array(table, shape)
        except TypeError, ValueError:
            return None

    @property
    def understood(self) -> list[str]:
        handed = ", ".join(shown(name, value) for name, value in self.taken.items())
        lines = [f"function {self.user.name}({handed})", *self.notes]
        if self.user.plays:
            lines.append(str(self.manner.dialect))
        if self.user.plays and self.user.takes("policy", "behaviour"):
            gives = "each action's chance" if self.manner.wants_chances else "an action"
            lines.append(f"its policy, called or indexed with a state, gives {gives}")
        if self.user.plays and "gamma" not in self.received:
            lines.append("takes no gamma, so it learns with its own")
        if self.hides_exit:
            lines.append("it never asks what a state has, so any move takes an exit")
        if self.end_state is not None:
            lines.append(f"episodes end in state {self.end_state}, whose value is 0")
        return [*lines, *self.user.notes]


def _as_array(table: Any, shape: Shape) -> FloatArray:
    if not isinstance(table, Mapping):
        return table_array(table, shape)
    # Asking what a new state would get may draw random numbers, and that must not change the run.
    factory = getattr(table, "default_factory", None)
    draws = inspect.isfunction(factory) and "random" in usage.words_in([factory])
    return table_array(table, shape, 0.0 if draws else fresh_values(table, shape[1]))
