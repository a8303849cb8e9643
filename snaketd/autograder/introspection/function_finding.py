"""Picking the function that is meant out of a file that also has its helpers."""

import re
from collections.abc import Callable

from snaketd.autograder.introspection.frame_inspector import Onlooker
from snaketd.autograder.introspection.names import (
    DEFAULT_NAMES,
    FUNCTION,
    SETTING,
    Names,
    plain,
    settle,
    usual_names,
)
from snaketd.autograder.introspection.planner_classes import planner_method
from snaketd.autograder.introspection.user_function import UserFunction
from snaketd.autograder.loader.submission import Submission
from snaketd.errors import AgentError, create_unknown_name_error


def find_learner(submission: Submission, method: str = "") -> UserFunction | None:
    """The function that learns from an environment, unless the submission is an agent class."""
    chosen, agent_class = submission.names.chosen, submission.agent_class
    if "class" in chosen and "function" not in chosen:
        return None
    learner = _likeliest(submission, method, ("env",), _learns)
    if learner is None or agent_class is None or "function" in chosen:
        return learner
    # Beside an agent class, a function is mostly the loop that trains it.
    used = [submission.namespace.get(name) for name in learner.globals]
    drives = any(each is agent_class or isinstance(each, agent_class) for each in used)
    takes_agent = learner.unknown or any("agent" in name for name in learner.parameters)
    return learner if _learns(learner) and not drives and not takes_agent else None


def find_planner(submission: Submission, method: str, evaluates: bool) -> UserFunction | None:
    """The function of `P`, or of an environment that has it, which does this method's work."""

    def plans(function: UserFunction) -> bool:
        return not function.plays and function.takes("policy") == evaluates

    function = _likeliest(submission, method, ("P", "env"), plans)
    is_meant = function and method_named(function.name, submission.names) == method
    if is_meant or "function" in submission.names.chosen:
        return function
    of_a_class = planner_method(submission, method, evaluates)
    return _noted(of_a_class, [], submission) if of_a_class else function


def _learns(function: UserFunction) -> bool:
    return function.plays and function.writes


def _likeliest(
    submission: Submission,
    method: str,
    roles: tuple[str, ...],
    fits: Callable[[UserFunction], bool],
) -> UserFunction | None:
    file, names = submission.file, submission.names
    every = {name: UserFunction(each, names, file) for name, each in submission.functions.items()}
    if chosen := names.chosen.get("function"):
        if chosen not in every:
            missing = AgentError(f"{file}: {create_unknown_name_error('function', chosen, every)}")
            raise submission.failure_defining(chosen) or missing
        return _noted(every[chosen], [], submission)
    candidates = [
        each
        for each in every.values()
        if each.takes(*roles) or (fits(each) and any(map(each.globals_for, roles)))
    ]
    workers = [each for each in candidates if fits(each)]

    def rank(function: UserFunction) -> tuple[bool, ...]:
        meant = method_named(function.name, names)
        returns_a_table = Onlooker(function).returns_a_table
        return (
            names.role(FUNCTION, function.name) == method,
            function in workers,
            not function.unknown,
            meant == method,
            bool(method) and returns_a_table and not meant,  # before one named for another method
            bool(meant),
            returns_a_table,
            not any(function.plain in each.code[1:] for each in workers),  # which a helper is
        )

    ranks = {each: rank(each) for each in reversed(candidates)}
    best = max(ranks, key=ranks.__getitem__, default=None)
    return best and _noted(
        best, [each for each in ranks if ranks[each] == ranks[best]][1:], submission
    )


def _noted(meant: UserFunction, others: list[UserFunction], submission: Submission) -> UserFunction:
    if failure := submission.failure_defining(meant.name):
        raise failure
    if others:
        hint = settle("function", others[0].name)
        meant.notes.append(f"took the last such function in the file; for another, {hint}")
    meant.notes, meant.variables = meant.notes + submission.notes, submission.variables
    words = re.findall(r"\w+", " ".join(cell.text for cell in submission.cells))
    for name, value in submission.namespace.items():
        is_gamma = submission.names.role(SETTING, name) == "gamma" and isinstance(value, float)
        if is_gamma and words.count(name) == 1:
            meant.unused_gamma = value
    return meant


def method_named(function_name: str, names: Names = DEFAULT_NAMES) -> str | None:
    """The method that a name speaks of. The longest match wins, so expected_sarsa is not SARSA."""
    words = {plain(word): method for method in usual_names()[FUNCTION] for word in names.of(method)}
    within = [word for word in words if word in plain(function_name)]
    return words[max(within, key=len)] if within else None
