"""The built-in lessons, and lookup of a lesson by name, number or path."""

from functools import cache
from importlib import resources
from pathlib import Path

from snaketd.course.lessons.parser import parse_lesson
from snaketd.course.lessons.schema import Lesson, prefix_errors
from snaketd.errors import create_unknown_name_error
from snaketd.files import read_asset, read_text
lazy from snaketd.course.lessons.validation import validate_lesson

MAX_FILE_BYTES = 1_000_000


@cache
def load_builtin_lessons() -> tuple[Lesson, ...]:
    """Return the built-in lessons in course order.

    The lesson in `01-returns.toml` is named `returns`, so renumbering loses no saved progress.
    """
    directory = resources.files("snaketd.assets").joinpath("lessons")
    file_names = sorted(entry.name for entry in directory.iterdir() if entry.name.endswith(".toml"))
    lessons = []
    for file_name in file_names:
        with prefix_errors(file_name):
            name = Path(file_name).stem.partition("-")[2]
            lessons.append(parse_lesson(read_asset(f"lessons/{file_name}"), name))
    return tuple(lessons)


def find_lesson(query: str) -> Lesson:
    """Return the lesson whose name, number or file path is `query`, or raise InputError."""
    path, normalized_query = Path(query), query.strip().lower()
    if path.suffix or len(path.parts) > 1:
        return read_lesson(path)
    for lesson_number, lesson in enumerate(load_builtin_lessons(), 1):
        if normalized_query == lesson.name or normalized_query.lstrip("0") == str(lesson_number):
            return lesson
    raise create_unknown_name_error(
        "lesson", query, [lesson.name for lesson in load_builtin_lessons()]
    )


def read_lesson(path: Path) -> Lesson:
    """Read a user's lesson file, and validate it by dry runs with correct and wrong answers.

    An invalid lesson therefore raises InputError on loading, and not while a student is using it.
    """
    text = read_text(path, MAX_FILE_BYTES)
    with prefix_errors(str(path)):
        lesson = parse_lesson(text, path.stem[:50], path.resolve())
        validate_lesson(lesson)
        validate_lesson(lesson, seed=1, inject_mistakes=True)
    return lesson
