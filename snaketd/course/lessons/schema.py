"""The data classes of a lesson."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from snaketd.errors import InputError

TEXT_WIDTH, MAX_LINE_COUNT = 78, 4
WATCH_PANELS = ("board", "values", "errors", "policy", "curve", "truth", "update")
VIEW_NAMES = ("world", "fog", "exact", "arrows", "chart", *WATCH_PANELS)


class TextCase(NamedTuple):
    """A text template, and the condition under which it is shown or is the correct choice."""

    template: str
    condition: str = ""


TextCases = tuple[TextCase, ...]


class LessonParameter(NamedTuple):
    """A parameter that the student adjusts: the `dial` table of a lesson step."""

    name: str
    values: tuple[float, ...]
    start: float


@dataclass(frozen=True, eq=False)
class LessonStep:
    """One `[[steps]]` table. The fields are the file's keys, which docs/course.md describes."""

    text: TextCases
    after: TextCases = ()
    right: TextCases = ()
    wrong: TextCases = ()
    hint: TextCases = ()
    introduces: tuple[str, ...] = ()
    claims: tuple[str, ...] = ()
    keep: Mapping[str, str] = field(default_factory=dict)

    world: str | Mapping[str, Any] | None = None
    learners: tuple[str, ...] | None = None
    policy: str | Mapping[str, Any] | None = None
    show: str = ""
    chart: str = ""
    then_show: str = ""
    point: str = ""
    train: int = 0

    do: str = "read"
    challenge: bool = False
    goal: str = ""
    moves: int = 0
    games: int = 1
    times: int = 1
    steps: int = 0
    episodes: int = 0
    until: str = ""
    dial: LessonParameter | None = None
    choices: TextCases = ()
    answer: str = ""
    within: float = 0.01
    drill: str = ""


@dataclass(frozen=True, eq=False)
class Lesson:
    """A parsed lesson file."""

    name: str
    title: str
    description: str
    steps: tuple[LessonStep, ...]
    path: Path | None = None  # None for a built-in lesson


@contextmanager
def prefix_errors(location: str) -> Iterator[None]:
    """Prefix `location` to the message of any InputError raised in the block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{location}: {error}") from None
