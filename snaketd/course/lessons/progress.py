"""The student's saved progress, in one file per lesson so that corruption affects only one."""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

from snaketd import validation
from snaketd.course.lessons.catalog import load_builtin_lessons
from snaketd.course.lessons.schema import Lesson
from snaketd.errors import InputError
from snaketd.files import check_format_version, get_data_directory, read_json, write_atomically
lazy from snaketd.course.lessons.session import LessonSession

FORMAT_VERSION = 1
MAX_FILE_BYTES = 100_000


class LessonProgress(NamedTuple):
    """A student's furthest progress in one lesson, over all sessions."""

    completed_step_count: int = 0  # the maximum over all sessions
    is_finished: bool = False
    is_solved: bool = False  # finished without asking for a challenge's solution

    def to_dict(self) -> dict[str, int | bool]:
        """Return the progress as the JSON object of a progress file and `learn --list --json`."""
        return {
            "reached": self.completed_step_count,
            "finished": self.is_finished,
            "solved": self.is_solved,
        }


def load_progress(lesson: Lesson) -> LessonProgress:
    """Return the saved progress in `lesson`. A missing or invalid file counts as no progress."""
    try:
        data = _read_progress_file(lesson)
        check_format_version(data.get("format"), FORMAT_VERSION)
        completed_step_count = validation.validate_int("reached", data.get("reached"), 0, 10**6)
        return LessonProgress(
            min(completed_step_count, len(lesson.steps)),
            validation.validate_bool("finished", data.get("finished")),
            validation.validate_bool("solved", data.get("solved")),
        )
    except InputError:
        return LessonProgress()


def save_progress(session: LessonSession) -> None:
    """Merge the progress of `session` into its lesson's file, so progress never decreases.

    A file from a newer release is left unchanged. Raises InputError if the write fails.
    """
    lesson, records = session.lesson, session.records
    previous_progress = load_progress(lesson)
    completed_step_count = sum(record.is_done for record in records)
    used_solution = any(record.used_solution and record.step.challenge for record in records)
    progress = LessonProgress(
        max(previous_progress.completed_step_count, completed_step_count),
        previous_progress.is_finished or session.is_finished,
        previous_progress.is_solved or (session.is_finished and not used_solution),
    )
    saved_version = _read_progress_file(lesson).get("format")
    has_newer_format = isinstance(saved_version, int) and saved_version > FORMAT_VERSION
    if progress == previous_progress or has_newer_format:
        return
    content = json.dumps({"format": FORMAT_VERSION, **progress.to_dict()}).encode()
    write_atomically(
        _get_progress_path(lesson), content, create_directory=True, flush=progress.is_finished
    )


def find_next_lesson() -> Lesson | None:
    """Return the first unfinished built-in lesson, or None if all are finished."""
    return next(
        (lesson for lesson in load_builtin_lessons() if not load_progress(lesson).is_finished), None
    )


def _read_progress_file(lesson: Lesson) -> dict[str, object]:
    try:
        data = read_json(_get_progress_path(lesson), MAX_FILE_BYTES)
    except InputError:
        return {}
    return data if isinstance(data, dict) else {}


def _get_progress_path(lesson: Lesson) -> Path:
    """Return the progress file's path. A user's lesson is identified by a hash of its path."""
    user_lesson_id = lesson.path and f"own-{hashlib.sha256(bytes(lesson.path)).hexdigest()[:16]}"
    return get_data_directory("lessons") / f"{user_lesson_id or lesson.name}.json"
