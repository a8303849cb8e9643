"""Checking a file against a method."""

from pathlib import Path

from snaketd.algorithms.common.method import Method
from snaketd.algorithms.config.options import Options
from snaketd.algorithms.registry import METHODS, find_method, parse_options
from snaketd.autograder.adapters.user_agent import method_from
from snaketd.autograder.checks.class_check import ClassExam
from snaketd.autograder.checks.exercise import as_set
from snaketd.autograder.checks.function_check import FunctionExam
from snaketd.autograder.checks.planning_check import check_planner, is_checked_planner
from snaketd.autograder.checks.scopes import EVERY
from snaketd.autograder.checks.verdict import OnPart, Part, Verdict
from snaketd.autograder.introspection.function_finding import find_learner
from snaketd.autograder.introspection.names import DEFAULT_NAMES, Names
from snaketd.autograder.isolation.file_protection import protect_files
from snaketd.autograder.loader.submission import Submission, load_submission
from snaketd.errors import AgentError, InputError

CHECKABLE = tuple(
    name for name, each in METHODS.items() if EVERY.covers(each) or is_checked_planner(each)
)


def get_checkable_method(method_name: str, given: Options) -> Method:
    """The method. One that cannot be checked, or not with these settings, is an InputError."""
    method = find_method(method_name)
    if is_checked_planner(method):
        if others := set(given) - {"gamma"}:
            raise InputError(f"the check of {method.name} takes gamma, but not {others.pop()}")
        parse_options(given)
        return method
    if not EVERY.covers(method):
        reason = (
            "its updates depend on its own random draws or features"
            if method.algorithm
            else "its answer is that of value-iteration"
        )
        raise InputError(
            f"{method.name} cannot be checked, as {reason}; choose from {', '.join(CHECKABLE)}"
        )
    return as_set(method, given)


def check_file(
    path: Path | Submission,
    method_name: str,
    given: Options,
    names: Names | None = None,
    on_part: OnPart = lambda part: None,
) -> Verdict:
    """Run the file in this process, and mark it. A fault in its code is a failed verdict."""
    method, parts = get_checkable_method(method_name, given), list[Part]()

    def heard(part: Part) -> None:
        parts.append(part)
        on_part(part)

    try:
        with protect_files(Path.cwd()):  # a worker's working directory is temporary
            submission = load_submission(path, names or DEFAULT_NAMES)
            if is_checked_planner(method):
                return check_planner(submission, method, given, heard)
            if function := find_learner(submission, method.name):
                return FunctionExam(function, method, given, heard).verdict()
            student = method_from(submission.named_for(method.name, method.title))
            return ClassExam(student, method, given, heard).verdict()
    except AgentError as error:
        return Verdict.stopped(method.name, str(error), parts)
