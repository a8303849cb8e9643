"""A planner that is a method of a class, seen as a function that makes an instance and calls it."""

import inspect
from functools import cached_property
from inspect import Parameter
from typing import Any

from snaketd.autograder.introspection import usage
from snaketd.autograder.introspection.binding import methods_of
from snaketd.autograder.introspection.calls import is_needed, parameters_of
from snaketd.autograder.introspection.construction import constructor_parameters
from snaketd.autograder.introspection.names import FUNCTION, SETTING, TABLE, Names
from snaketd.autograder.introspection.user_function import GATHERING, UserFunction
from snaketd.autograder.loader.submission import Submission

SOLVING = ("solve", "run", "plan", "train", "fit", "iterate", "evaluate", "__call__")


class PlannerMethod(UserFunction):
    """It takes the constructor's parameters and the method's, and gives what either holds."""

    def __init__(self, owner: type[Any], name: str, evaluates: bool, within: Submission) -> None:
        self.owner, self.method_name, self.names = owner, name, within.names
        self._made_with = _by_name(constructor_parameters(owner))
        self._called_with = _by_name(parameters_of(owner, name))
        taken = self._made_with | self._called_with
        stored = usage.words_in(usage.reached_by(owner, [name]))
        self._policies = sorted(each for each in stored if self._is_policy(each))
        # Such a class evaluates the policy that it holds, so ours is put in that one's place.
        self._sets_policy = evaluates and self._policies and not any(map(self._is_policy, taken))
        if self._sets_policy:
            taken |= _by_name([Parameter("policy", Parameter.KEYWORD_ONLY)])

        def plan(**values: Any) -> tuple[Any, ...]:
            return self._answer(values, evaluates)

        vars(plan).update(
            __wrapped__=getattr(owner, name), __signature__=inspect.Signature([*taken.values()])
        )
        super().__init__(plan, within.names, within.file)
        self.name = f"{owner.__name__}.{name}"

    def _is_policy(self, name: str) -> bool:
        return self.names.role(SETTING, name) == "policy"

    def _answer(self, values: dict[str, Any], evaluates: bool) -> tuple[Any, ...]:
        def among(wanted: dict[str, Parameter]) -> dict[str, Any]:
            return {name: value for name, value in values.items() if name in wanted}

        instance = self.owner(**among(self._made_with))
        for name in self._policies if self._sets_policy else ():
            setattr(instance, name, values["policy"])
        result = getattr(instance, self.method_name)(**among(self._called_with))
        held = [
            value
            for name, value in vars(instance).items()
            if self.names.role(TABLE, name) or (name in self._policies and not evaluates)
        ]
        return (*(result if isinstance(result, tuple) else [result]), *held)

    @cached_property
    def code(self) -> list[Any]:
        return usage.reached_by(self.owner, ["__init__", self.method_name])


def _by_name(parameters: list[Parameter]) -> dict[str, Parameter]:
    kept = (each for each in parameters if each.kind not in GATHERING)
    return {each.name: each.replace(kind=Parameter.KEYWORD_ONLY) for each in kept}


def planner_method(submission: Submission, method: str, evaluates: bool) -> PlannerMethod | None:
    """The last that is named for this method, or whose class is."""
    namespace = submission.namespace
    own = [
        each
        for each in namespace.values()
        if inspect.isclass(each) and each.__module__ == namespace.get("__name__")
    ]
    for owner in reversed(own):
        if name := _planning(owner, method, submission.names):
            return PlannerMethod(owner, name, evaluates, submission)
    return None


def _planning(owner: type[Any], method: str, names: Names) -> str | None:
    methods = methods_of(owner)
    named = [name for name in methods if names.role(FUNCTION, name) == method]
    if not named and names.role(FUNCTION, owner.__name__.removesuffix("Agent")) == method:
        named = [name for name in SOLVING if name in methods]
    return min(
        named, key=lambda name: sum(map(is_needed, parameters_of(owner, name))), default=None
    )
