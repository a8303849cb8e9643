"""The `learn` command, which lists the lessons or opens the app."""

from argparse import Namespace

from snaketd.cli.output import Printer, print_json
from snaketd.course.lessons.catalog import find_lesson, load_builtin_lessons
from snaketd.course.lessons.progress import find_next_lesson, load_progress
from snaketd.course.lessons.schema import Lesson
from snaketd.errors import InputError
lazy from snaketd.cli.commands import app


def run_command(arguments: Namespace) -> int:
    if not arguments.list:
        if arguments.json:
            raise InputError("--json needs --list; a lesson itself opens in the app")
        return app.run_command(arguments)
    listed_lessons = [find_lesson(arguments.lesson)] if arguments.lesson else load_builtin_lessons()
    upcoming_lesson = find_next_lesson()
    if arguments.json:
        lessons_data = [*map(_build_lesson_json_data, listed_lessons)]
        print_json({"lessons": lessons_data, "next": upcoming_lesson and upcoming_lesson.name})
        return 0
    Printer(arguments).print_pairs(
        (
            f"{_format_lesson_number(lesson):>2} {lesson.name}",
            lesson.title + _format_progress_suffix(lesson, upcoming_lesson),
        )
        for lesson in listed_lessons
    )
    return 0


def _build_lesson_json_data(lesson: Lesson) -> dict[str, object]:
    metadata = {"name": lesson.name, "title": lesson.title, "about": lesson.description}
    return {**metadata, "steps": len(lesson.steps), **load_progress(lesson).to_dict()}


def _format_lesson_number(lesson: Lesson) -> str:
    """Return the lesson's number in the course, or "" for a lesson from a user's file."""
    return "" if lesson.path else str(load_builtin_lessons().index(lesson) + 1)


def _format_progress_suffix(lesson: Lesson, upcoming_lesson: Lesson | None) -> str:
    reached_step_count, is_finished, is_solved = load_progress(lesson)
    if is_finished:
        return " (solved)" if is_solved else " (finished)"
    labels = ["next"] if lesson is upcoming_lesson else []
    if reached_step_count:
        labels.append(f"{reached_step_count} of {len(lesson.steps)}")
    return f" ({', '.join(labels)})" if labels else ""
