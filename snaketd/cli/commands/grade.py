"""The `grade` command."""

import statistics
import time
from argparse import Namespace
from collections import Counter
from pathlib import Path

from rich.cells import cell_len, set_cell_size

from snaketd.api.arguments import parse_job_count
from snaketd.api.autograder import build_assignment, collect_submissions
from snaketd.autograder.gradebook.gradebook import Gradebook, choose_gradebook_path
from snaketd.autograder.gradebook.runner import GradedSubmission, grade_class
from snaketd.autograder.gradebook.temp_directory import create_temp_directory
from snaketd.cli.output import Printer, get_option_arguments, print_json, show_progress_bar
from snaketd.formatting import format_count, format_duration, sanitize_text

MAX_NAME_WIDTH, MAX_LISTED_SKIPPED_FILES = 28, 8


def run_command(arguments: Namespace) -> None:
    """Grade every submission, write the gradebook and feedback pages, and print a summary."""
    start_time, options = time.monotonic(), get_option_arguments(arguments)
    assignment = build_assignment(arguments.method, arguments.names, arguments.timeout, options)
    submissions_directory, job_count = Path(arguments.directory), parse_job_count(arguments.jobs)
    gradebook_path = Path(arguments.csv or choose_gradebook_path(submissions_directory))
    feedback_directory = Path(
        arguments.feedback or gradebook_path.parent / f"{gradebook_path.stem}-feedback"
    )
    with create_temp_directory() as temp_directory:
        submissions, skipped_files = collect_submissions(
            submissions_directory, assignment, temp_directory, gradebook_path, feedback_directory
        )
        gradebook = Gradebook(
            gradebook_path,
            feedback_directory,
            [submission.student for submission in submissions],
            submissions_directory,
        )
        with show_progress_bar() as on_progress:
            results = grade_class(submissions, assignment, temp_directory, job_count, on_progress)
    gradebook.write(results)
    if not arguments.json:
        _print_grading_summary(
            Printer(arguments), results, skipped_files, gradebook, time.monotonic() - start_time
        )
        return
    rows = [
        {
            "student": submission.student,
            "file": submission.file,
            **submission.data(),
            "feedback": str(feedback_path),
        }
        for submission, feedback_path in zip(results, gradebook.pages, strict=True)
    ]
    skipped_rows = [{"file": file, "reason": reason} for file, reason in skipped_files.items()]
    print_json(
        {
            "method": assignment.method,
            "gradebook": str(gradebook_path),
            "results": rows,
            "skipped": skipped_rows,
        }
    )


def _print_grading_summary(
    printer: Printer,
    results: list[GradedSubmission],
    skipped_files: dict[str, str],
    gradebook: Gradebook,
    elapsed_seconds: float,
) -> None:
    """Print a line for each student, then the totals, common mistakes and skipped files."""
    name_width = min(
        MAX_NAME_WIDTH, max(cell_len(sanitize_text(result.student)) for result in results)
    )
    for result in results:
        verdict = result.verdict
        message = "passed" if verdict.passed else verdict.advice or verdict.message
        message = message.removeprefix(Path(result.file).name).lstrip(",: ")
        message = "(best of several files) " * result.has_rivals + message
        name = set_cell_size(_truncate_text(result.student, name_width), name_width)
        points = int(round(100 * verdict.score, 2))  # rounds down, so only a pass shows 100
        printer.print_lines(_truncate_text(f"{name}  {points:3}  {message}", printer.text_width))
    pass_count = sum(result.verdict.passed for result in results)
    mean_score = 100 * statistics.fmean(result.verdict.score for result in results)
    summary_text = (
        f"{format_count(len(results), 'submission')} in {format_duration(elapsed_seconds)}"
    )
    pairs = [("Graded", f"{summary_text}: {pass_count} passed, mean {mean_score:.0f} of 100")]
    if mistake_counts := Counter(filter(None, (result.verdict.mistake for result in results))):
        mistake_texts = (f"{name} {count}" for name, count in mistake_counts.most_common())
        pairs.append(("Mistakes", ", ".join(mistake_texts)))
    reasons = [f"{file}: {reason}" for file, reason in skipped_files.items()]
    if reasons[MAX_LISTED_SKIPPED_FILES:]:
        reasons[MAX_LISTED_SKIPPED_FILES:] = [
            f"and {len(reasons) - MAX_LISTED_SKIPPED_FILES} more, which --json lists"
        ]
    pairs += [("" if index else "Skipped", reason) for index, reason in enumerate(reasons)]
    printer.print_lines("")
    printer.print_pairs(
        [*pairs, ("Gradebook", str(gradebook.path)), ("Feedback", str(gradebook.folder))]
    )


def _truncate_text(text: str, width: int) -> str:
    """Return `text`, sanitized and cut to `width` terminal cells with an ellipsis."""
    text = sanitize_text(text)
    return text if cell_len(text) <= width else set_cell_size(text, width - 3) + "..."
