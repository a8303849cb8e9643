"""The autograder's API: `check` for one agent, and `grade` for a class of students."""

import inspect
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from snaketd import validation
from snaketd.api.arguments import (
    FileName,
    MethodLike,
    Setting,
    create_invalid_agent_error,
    load_name_mapping,
    normalize_options,
    parse_job_count,
    parse_timeout,
    validate_path,
)
from snaketd.autograder.checks import checker
from snaketd.autograder.checks.verdict import Verdict
from snaketd.autograder.gradebook.runner import Assignment, grade_class, grade_path
from snaketd.autograder.gradebook.submissions import SubmissionFiles, SubmissionSorter
from snaketd.errors import InputError, quote_value
lazy from snaketd.autograder.gradebook.temp_directory import create_temp_directory
lazy from snaketd.autograder.introspection.usage import get_functions
lazy from snaketd.autograder.loader.submission import create_submission


def check(
    agent: MethodLike,
    method: str,
    *,
    names: FileName | None = None,
    timeout: float | None = None,
    **settings: Setting,
) -> Verdict:
    """Check whether an agent implements a method.

    Args:
        agent: An agent class, a training function, or the path of a `.py` file, a notebook or one
            student's directory. Only a path is run in a separate process.
        method: The name of the method that `agent` should implement.
        names: A TOML file that maps roles to the identifiers in the agent's code.
        timeout: The time limit of one check in seconds (default 10). Requires a path as `agent`.
        **settings: Settings of `method`, such as `n=3`.

    Returns:
        The verdict. An agent that fails the check does not raise an exception.

    Raises:
        InputError: An argument is invalid.
    """
    assignment = build_assignment(method, names, timeout, settings)
    if isinstance(agent, str | os.PathLike):
        return grade_path(validate_path("agent", agent), assignment).verdict
    if isinstance(agent, partial):
        raise InputError("agent must not be a partial; pass the function, and settings as keywords")
    if not (inspect.isclass(agent) or inspect.isfunction(agent)):
        raise create_invalid_agent_error("agent must be a class, function or file", agent)
    if timeout is not None:
        raise InputError(
            f"timeout={quote_value(timeout)} requires agent to be a file path, got {agent.__name__}"
        )
    return _check_in_process(agent, assignment)


def _check_in_process(agent: Callable[..., Any], assignment: Assignment) -> Verdict:
    """Check a class or function in this process, even if a notebook cell defines it.

    A cell has no source file, so errors are located by the filename of its code object.
    """
    submission = create_submission(agent, assignment.names)
    functions = get_functions(agent) if inspect.isclass(agent) else [agent]
    check_arguments = assignment.method, assignment.options, assignment.names
    if not functions or Path(submission.file).is_file():
        return checker.check_file(submission, *check_arguments)
    cell_filename = inspect.unwrap(functions[0]).__code__.co_filename
    verdict = checker.check_file(replace(submission, file=cell_filename), *check_arguments)
    message = verdict.message.replace(cell_filename, f"{agent.__name__}'s cell")
    return replace(verdict, message=message)


def grade(
    folder: FileName,
    method: str,
    *,
    names: FileName | None = None,
    timeout: float | None = None,
    jobs: int | None = None,
    **settings: Setting,
) -> dict[str, Verdict]:
    """Check every submission in a directory. Unlike the command, this writes no gradebook.

    Args:
        folder: A directory or `.zip` file, with one file or subdirectory for each student.
        method: The name of the method that the submissions should implement.
        names: A TOML file that maps roles to the identifiers in the students' code.
        timeout: The time limit of one check in seconds (default 10).
        jobs: The number of concurrent checks; by default, the number of CPUs.
        **settings: Settings of `method`, such as `n=3`.

    Returns:
        Each student's verdict, by name.

    Raises:
        InputError: An argument is invalid, or `folder` contains no code to grade.
    """
    assignment = build_assignment(method, names, timeout, settings)
    directory, job_count = validate_path("folder", folder), parse_job_count(jobs)
    with create_temp_directory() as temp_directory:
        submissions, _ = collect_submissions(directory, assignment, temp_directory)
        results = grade_class(submissions, assignment, temp_directory, job_count)
    return {result.student: result.verdict for result in results}


def build_assignment(
    method: object, names: object, timeout: object, settings: Mapping[str, Setting]
) -> Assignment:
    """Validate the arguments that `check` and `grade` share, and return the assignment."""
    options = normalize_options(settings)
    method_name = validation.validate_str("method", method, 100)
    method_name = checker.get_checkable_method(method_name, options).name
    return Assignment(method_name, options, load_name_mapping(names), parse_timeout(timeout))


def collect_submissions(
    directory: Path, assignment: Assignment, temp_directory: Path, *excluded_paths: Path
) -> tuple[list[SubmissionFiles], dict[str, str]]:
    """Return the submissions in a directory or .zip file, and the reason for each skipped file.

    Archives are extracted into `temp_directory`, and `excluded_paths` are ignored. Raise
    `InputError` if there is no code to grade.
    """
    if directory.is_file() and directory.suffix.lower() != ".zip":
        raise InputError(f"{directory} is one file, and grade takes a directory; use snaketd check")
    sorter = SubmissionSorter(assignment.names, temp_directory)
    submissions = sorter.collect_class(directory, {path.resolve() for path in excluded_paths})
    if not any(submission.answers for submission in submissions):
        raise InputError(f"{directory} has no .py file or notebook to grade")
    return submissions, sorter.skipped
