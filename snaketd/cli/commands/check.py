"""The `check` command."""

from argparse import Namespace
from pathlib import Path

from snaketd.api.autograder import build_assignment
from snaketd.autograder.checks.verdict import Verdict
from snaketd.autograder.gradebook.gradescope import check_results_file, write_results
from snaketd.autograder.gradebook.runner import GradedSubmission, grade_path
from snaketd.cli.output import Printer, get_option_arguments, print_json
from snaketd.errors import InputError


def run_command(arguments: Namespace) -> int:
    """Check one submission. Return the exit status: 0 if it passed, and otherwise 1."""
    options = get_option_arguments(arguments)
    assignment = build_assignment(arguments.method, arguments.names, arguments.timeout, options)
    results_path = arguments.gradescope and Path(arguments.gradescope)
    if results_path:
        check_results_file(results_path)
    try:
        graded_submission = grade_path(Path(arguments.file), assignment)
    except InputError as error:
        if results_path:  # Gradescope must still show the error to the student
            write_results(
                results_path, GradedSubmission("", Verdict.stopped(assignment.method, str(error)))
            )
        raise
    if results_path:
        write_results(results_path, graded_submission)
    if arguments.json:
        print_json(graded_submission.data())
    else:
        printer = Printer(arguments)
        printer.print_lines(*graded_submission.lines(printer.text_width))
    return 0 if graded_submission.verdict.passed else 1
