"""A verdict as the results.json that Gradescope reads from an autograder."""

import contextlib
from pathlib import Path
from typing import Any

from snaketd import files
from snaketd.autograder.gradebook.runner import GradedSubmission
from snaketd.errors import InputError
from snaketd.files import check_replaceable, read_json, write_atomically
from snaketd.formatting import sanitize_text

POINTS = 100


def check_results_file(path: Path) -> None:
    check_replaceable(path, _is_results, "a results.json")


def write_results(path: Path, marked: GradedSubmission) -> None:
    verdict = marked.verdict
    tests = [
        _test(part.name, part.score * part.weight, part.weight, part.passed, part.message)
        for part in verdict.parts
    ]
    # The parts that were never reached still count toward the total that the student sees.
    if (rest := round(1 - sum(part.weight for part in verdict.parts), 4)) > 0:
        tests.append(_test("runs to the end", 0, rest, False, verdict.message))
    results = {
        "score": _points(verdict.score),
        "execution_time": round(marked.seconds),
        "output": "\n".join(map(sanitize_text, marked.lines())),
        "output_format": "text",  # it quotes the student's code, which must not be read as HTML
        "test_output_format": "text",
        "test_name_format": "text",
        "visibility": "visible",
        "tests": tests,
    }
    write_atomically(path, files.format_strict_json(results).encode() + b"\n")


def _test(name: str, earned: float, most: float, passed: bool, message: str) -> dict[str, Any]:
    return {
        "name": name,
        "score": _points(earned),
        "max_score": _points(most),
        "status": "passed" if passed else "failed",
        "output": sanitize_text(message),
    }


def _points(share: float) -> float:
    return round(POINTS * share, 2)


def _is_results(path: Path) -> bool:
    """Scripts often write a score of 0 first, in case all else fails."""
    with contextlib.suppress(InputError):
        found = read_json(path, 10_000_000)
        return isinstance(found, dict) and (not found or "score" in found or "tests" in found)
    return False
