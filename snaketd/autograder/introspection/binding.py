"""Which of a class's methods act, learn and end an episode. Nothing of the class is run here."""

import ast
import inspect
import sys
from collections.abc import Callable
from functools import cached_property
from typing import Any

from snaketd.autograder.adapters.rl_glue import is_glue, unglued
from snaketd.autograder.adapters.user_code import UserCode
from snaketd.autograder.introspection import usage
from snaketd.autograder.introspection.calls import (
    SWITCHES,
    MethodCall,
    MethodReader,
    is_needed,
    parameters_of,
)
from snaketd.autograder.introspection.inference import inferred_roles
from snaketd.autograder.introspection.names import (
    METHOD,
    SETTING,
    STEP,
    TABLE,
    Names,
    plain,
    settle,
)
from snaketd.errors import AgentError

Reading = Callable[[MethodReader], MethodCall]
# These name helpers as often as they name the real thing, so any other name goes before them.
VAGUE = ("policy", "explore", "action", "nextaction", "move", "train", "fit", "call_")
DRAWS = {"random", "rand", "choice", "choices", "uniform", "binomial", "randint", "integers"}


def methods_of(owner: type[Any]) -> list[str]:
    """Those that the class or its bases define, apart from abstract ones."""
    names = [name for name in dir(owner) if name[:2] != "__" or name == "__call__"]
    members = ((name, getattr(owner, name, None)) for name in names)
    return [
        name
        for name, each in members
        if (inspect.isfunction(each) or inspect.ismethod(each))
        and not getattr(each, "__isabstractmethod__", False)
    ]


class Binding(UserCode):
    def __init__(self, agent_class: type[Any], names: Names, file: str = "") -> None:
        self.glued = is_glue(agent_class)
        self.agent_class = unglued(agent_class, names) if self.glued else agent_class
        name, module = agent_class.__name__, sys.modules.get(agent_class.__module__)
        namespace: dict[str, Any] = vars(module) if module else {}
        file = file or namespace.get("__file__") or name
        super().__init__(self.agent_class, name, namespace, names, file)
        self.methods = methods_of(self.agent_class)
        try:
            self.update, self.finish = self._learning()
            self.sample = self._sampling()
            self.predict = self._predicting()
        except AgentError as error:
            raise self.error(str(error)) from None
        self.passed_over: list[str] = []  # hooks that want something which we cannot give
        self.at_start = self._hooks("start_episode")
        self.at_end = [*filter(None, [self.finish]), *self._hooks("end_episode")]
        self.inferred = inferred_roles(
            names, self.code, self.code_of(self.update, self.finish), self.code_of(self.sample)
        )
        self.names = names.extended(self.inferred)

    def error(self, message: str) -> AgentError:
        return AgentError(f"{self.file}: class {self.name}: {message}")

    def _named(self, role: str) -> list[str]:
        """The likeliest first. A names file's own choice leaves no others."""
        found = [name for name in self.methods if self.names.role(METHOD, name) == role]
        order = {plain(name): place for place, name in enumerate(self.names.of(role))}
        added = [name for name in found if self.names.is_added(role, name)]
        return sorted(added or found, key=lambda name: order.get(plain(name), 0))

    def _read(
        self, candidates: list[str], reading: Reading
    ) -> tuple[list[MethodCall], list[AgentError]]:
        calls, errors = [], []
        for name in candidates:
            try:
                calls.append(reading(MethodReader(self.agent_class, name, self.names)))
            except AgentError as error:
                errors.append(error)
        return calls, errors

    def _only(self, role: str, calls: list[MethodCall]) -> MethodCall:
        """The documented name wins, and a method wins over those that it calls."""
        if exact := [each for each in calls if each.name == role and role != "update"]:
            return exact[0]
        distinct = {getattr(self.agent_class, each.name): each for each in reversed(calls)}
        calls = [each for each in calls if each in distinct.values()]
        outer = [
            each
            for each in calls
            if each.name not in self.called_by([other for other in calls if other is not each])
        ] or calls
        best = (
            [each for each in outer if each.name == role]
            or [each for each in outer if plain(each.name) not in VAGUE and each.name[0] != "_"]
            or outer
        )
        if len(best) > 1:
            listed = " and ".join(each.name for each in best)
            raise AgentError(f"{listed} could each be its {role}; {settle(role, best[0].name)}")
        return best[0]

    def code_of(self, *calls: MethodCall | None) -> list[Any]:
        """With that of the methods which they call."""
        return usage.reached_by(self.agent_class, [each.name for each in calls if each])

    def called_by(self, calls: list[MethodCall]) -> set[str]:
        return usage.words_in(self.code_of(*calls))

    def _unnamed(self) -> list[str]:
        return [name for name in self.methods if not self.names.role(METHOD, name)]

    def _lacks(self, role: str, purpose: str) -> AgentError:
        others = self._unnamed()
        among = f" (it has {', '.join(others[:8])})" if others else ""
        hint = settle(role, "NAME")
        return AgentError(f"has no {role} method, nor another known to {purpose}{among}; {hint}")

    def _learning(self) -> tuple[MethodCall, MethodCall | None]:
        """What takes the steps, and what learns from them at the end if that is another method."""
        named = [name for name in self._named("update") if not self._is_a_loop(name)]
        calls, errors = self._read(named, MethodReader.learning)
        if calls:
            return self._only("update", calls), None
        stores, _ = self._read(self._named("remember"), MethodReader.learning)
        if not stores:
            likely = [
                name for name in self._unnamed() if _takes_steps(self.agent_class, name, self.names)
            ]
            stores, more = self._read(likely, MethodReader.learning)
            errors = more + errors
        if not stores:
            raise errors[0] if errors else self._lacks("update", "learn")
        store = self._only("update", stores)
        finishes, _ = self._read(named, MethodReader.hook)
        finishes = [each for each in finishes if each.name not in self.called_by([store])]
        return store, self._only("update", finishes) if finishes else None

    def _is_a_loop(self, method: str) -> bool:
        """Whether it plays whole episodes by itself."""
        return {"reset", "step"} <= self.called_by([MethodCall(method, ())])

    def _sampling(self) -> MethodCall | None:
        """A prediction agent needs none."""
        calls, errors = self._read(self._named("sample_action"), MethodReader.acting)
        if not calls and not errors:  # whatever it is called, it takes a state and draws
            others = [*self._unnamed(), *self._named("update")]
            likely = [name for name in others if self._draws(name) and name != self.update.name]
            calls, _ = self._read(likely, MethodReader.acting)
        if errors and not calls and "action" in self.update.roles:
            raise errors[0]
        return self._only("sample_action", calls) if calls else None

    def _draws(self, method: str) -> bool:
        explores = DRAWS & self.called_by([MethodCall(method, ())])
        return bool(explores) and not self._is_a_loop(method) and "max" not in method

    def lacks_sampling(self) -> AgentError:
        choosers = [
            f"{each.__name__}.{name}"
            for each in self.namespace.values()
            if inspect.isclass(each) and each.__module__ == self.agent_class.__module__
            for name in methods_of(each)
            if self.names.role(METHOD, name) == "sample_action"
        ]
        advice = str(self._lacks("sample_action", "choose an action"))
        if choosers:
            advice = f"give it a sample_action(self, state) that returns {choosers[-1]}'s choice"
        return self.error(". ".join(filter(None, [advice, self.storing_advice])))

    @cached_property
    def storing_advice(self) -> str:
        """For an update that seems to leave it to its caller to store the new value."""
        nodes = list(usage.nodes_in(self.code_of(self.update)))
        returns = any(isinstance(each, ast.Return) and each.value for each in nodes)
        places = (each for each in nodes if isinstance(each, ast.Subscript | ast.Attribute))
        if not returns or any(isinstance(each.ctx, ast.Store) for each in places):
            return ""
        return (
            f"Its {self.update.name} only returns the new value, and must store it in the table, "
            "as in self.Q[state, action] = value."
        )

    def _predicting(self) -> MethodCall | None:
        """Without one, the agent is greedy on its table."""
        calls, errors = self._read(self._named("predict_action"), MethodReader.acting)
        if errors and "predict_action" in self.methods and not calls:
            raise errors[0]
        calls = [
            each
            for each in calls
            if each.name == "predict_action"
            or not usage.returns_a_list(getattr(self.agent_class, each.name))
        ]
        switched = self.sample if self.sample and self.sample.roles & set(SWITCHES) else None
        return min(calls, key=lambda each: each.name[0] == "_", default=switched)

    @cached_property
    def stepping(self) -> list[MethodCall]:
        return [each for each in (self.update, self.finish, self.sample, self.predict) if each]

    @property
    def words_while_stepping(self) -> set[str]:
        return self.called_by(self.stepping)

    def _hooks(self, role: str) -> list[MethodCall]:
        """Those that the agent leaves to the training loop, since it never calls them itself."""
        named = [name for name in self._named(role) if not self._forgets(name)]
        if role == "end_episode" and not named:
            named = [name for name in self._unnamed() if self._lowers_epsilon(name)]
        calls, _ = self._read(named, MethodReader.hook)
        own = self.words_while_stepping
        self.passed_over += [
            name for name in named if name not in {*own, *(each.name for each in calls)}
        ]
        others = [
            MethodCall(name, ())
            for each in ("start_episode", "end_episode")
            for name in self._named(each)
            if not self._forgets(name)
        ]
        return [
            each
            for each in calls
            if each.name
            not in own | self.called_by([other for other in others if other.name != each.name])
        ]

    def _lowers_epsilon(self, method: str) -> bool:
        function = getattr(self.agent_class, method)
        changed = {self.names.role(SETTING, name) for name in usage.changed_by([function])}
        return changed == {"epsilon"} and not self._is_a_loop(method)

    def _forgets(self, method: str) -> bool:
        """A plain `reset` may be for a new run, and not for a new episode."""
        if method != "reset" or self.names.is_added("start_episode", method):
            return False
        words = self.called_by([MethodCall(method, ())])
        wider = any(self.names.role(TABLE, word) or "eps" in word for word in words)
        return wider or "__init__" in words

    @cached_property
    def code(self) -> list[Any]:
        """Every function that training can reach, the constructor's included."""
        calls = [*self.stepping, *self.at_start, *self.at_end]
        names = ["__init__", "__post_init__", *(each.name for each in calls)]
        return usage.reached_by(self.agent_class, names)

    @cached_property
    def words(self) -> set[str]:
        """What that code mentions, with the functions beside the class that it calls."""
        words = usage.words_in(self.code)
        beside = [each for word in words if inspect.isfunction(each := self.namespace.get(word))]
        return words | usage.words_in(beside)

    @cached_property
    def asks_for_actions(self) -> bool:
        return any(call.roles & {"legal_actions", "action_mask"} for call in self.stepping)

    @cached_property
    def ends_with_none(self) -> bool:
        """Whether it asks if next_action is None. Others index by it, even at the end."""
        name = self.update.parameter("next_action")
        code = self.code_of(self.update)
        return bool(name) and "none" in usage.uses_of(name, code)

    @cached_property
    def done_covers_cuts(self) -> bool:
        """One that gathers steps until `done` would otherwise join a cut episode to the next."""
        flag = self.update.parameter("terminated")
        if not flag or "term" in flag or "truncated" in self.update.roles or self.finish:
            return False
        code = self.code_of(self.update)
        return "append" in usage.words_in(code) and usage.empties_a_list(code)


def _takes_steps(owner: type[Any], method: str, names: Names) -> bool:
    """Whatever it is called, a method does that names a reward, or takes much and sets a table."""
    parameters = parameters_of(owner, method)
    roles = {names.role(STEP, each.name) for each in parameters}
    words = usage.words_in(usage.reached_by(owner, [method]))
    sets_table = any(names.role(TABLE, word) for word in words) and "step" not in words
    takes_much = sum(map(is_needed, parameters)) >= 4 or roles == {"episode"}
    return bool(roles & {"reward", "episode_rewards"}) or (takes_much and sets_table)


def score_agent_class(candidate: type[Any], names: Names) -> int:
    """How much of an agent a class is: 2 if it learns, and 1 more if it acts."""
    if is_glue(candidate):
        return 3
    learns = acts = False
    for name in methods_of(candidate):
        role, parameters = names.role(METHOD, name), parameters_of(candidate, name)
        takes_state = any(names.role(STEP, each.name) == "state" for each in parameters)
        of_a_world = name == "step" and sum(map(is_needed, parameters)) < 3
        learns |= (role == "update" and not of_a_world) or (
            not role and _takes_steps(candidate, name, names)
        )
        acts |= role in ("sample_action", "predict_action") and (takes_state or name == role)
    return 2 * learns + acts
