"""The lesson list screen."""

from rich.cells import set_cell_size
from textual import events
from textual.app import ComposeResult

from snaketd.course.lessons.catalog import load_builtin_lessons
from snaketd.course.lessons.progress import find_next_lesson, load_progress
from snaketd.course.lessons.schema import Lesson
from snaketd.rendering.terminal.canvas import Line
from snaketd.rendering.terminal.palette import ACCENT, BOLD, MUTED, REVERSE, SUCCESS, TEXT
from snaketd.screens.base.base_screen import BaseScreen
from snaketd.screens.base.bindings import COMMON_BINDINGS, bind_key
from snaketd.screens.learn.lesson_screen import LessonScreen
from snaketd.screens.learn.step_messages import format_progress_dots
from snaketd.screens.widgets.text_views import TextView


class LessonListScreen(BaseScreen):
    """The built-in lessons, with the user's progress in each."""

    NAME = "Lessons"
    DEFAULT_CSS = """
    LessonListScreen TextView { margin: 1 1 0 1; }
    LessonListScreen #lessons { text-wrap: nowrap; text-overflow: ellipsis; }
    """
    BINDINGS = [
        bind_key("enter,space", "open_lesson", "Open", "Open the selected lesson"),
        bind_key("up,k", "move_selection(-1)", "Choose", "Move through the list", "↑ ↓"),
        bind_key("down,j", "move_selection(1)"),
        *COMMON_BINDINGS,
    ]

    def __init__(self, finished_lesson: Lesson | None = None) -> None:
        super().__init__()
        self._status_view = TextView()
        self._list_view = TextView(id="lessons")
        self._description_view = TextView()
        self._lesson_progress = [load_progress(lesson) for lesson in load_builtin_lessons()]
        self.select_next_lesson(finished_lesson)

    def select_next_lesson(self, finished_lesson: Lesson | None) -> None:
        """Select the lesson after `finished_lesson`, and announce `finished_lesson` as finished.

        If no built-in lesson follows, select the result of `find_next_lesson`, or else the first.
        """
        names = [lesson.name for lesson in load_builtin_lessons()]
        self._finished_lesson = finished_lesson
        if finished_lesson and finished_lesson.name in names[:-1]:
            self._selected_index = names.index(finished_lesson.name) + 1
        else:
            self._selected_index = names.index(
                (find_next_lesson() or load_builtin_lessons()[0]).name
            )

    def on_screen_resume(self) -> None:
        self._lesson_progress = [load_progress(lesson) for lesson in load_builtin_lessons()]

    def action_move_selection(self, offset: int) -> None:
        self._selected_index = (self._selected_index + offset) % len(load_builtin_lessons())

    def action_open_lesson(self) -> None:
        self._finished_lesson = None
        self.app.push_screen(
            LessonScreen(load_builtin_lessons()[self._selected_index], self.snake_app.seed)
        )

    def on_click(self, event: events.Click) -> None:
        if self.is_active and event.widget is self._list_view:
            self._selected_index = event.screen_y - self._list_view.region.y
            with self.snake_app.report_input_errors():
                self.action_open_lesson()

    def compose_body(self) -> ComposeResult:
        yield from (self._status_view, self._list_view, self._description_view)

    def format_heading(self) -> tuple[str, str]:
        finished_count = sum(progress.is_finished for progress in self._lesson_progress)
        return "", f"{finished_count} of {len(load_builtin_lessons())} finished"

    def update_widgets(self) -> None:
        status_span = ("Each takes about five minutes, and ends in a challenge.", MUTED)
        if self._finished_lesson:
            status_span = (f"★ You finished: {self._finished_lesson.title}", SUCCESS | BOLD)
        self._status_view.set_lines([[status_span]])
        self._list_view.set_lines(
            [self._format_row(index) for index in range(len(load_builtin_lessons()))]
        )
        self._description_view.set_lines([load_builtin_lessons()[self._selected_index].description])

    def _format_row(self, index: int) -> Line:
        lesson, lesson_progress = load_builtin_lessons()[index], self._lesson_progress[index]
        titles = [
            self.snake_app.display_options.apply_ascii_fallback(other_lesson.title)
            for other_lesson in load_builtin_lessons()
        ]
        title = set_cell_size(titles[index], max(map(len, titles)))
        foreground = ACCENT | BOLD | REVERSE if index == self._selected_index else TEXT
        badge = (
            "★ solved" if lesson_progress.is_solved else "✓ finished" * lesson_progress.is_finished
        )
        progress_spans = format_progress_dots(
            lesson_progress.completed_step_count, len(lesson.steps)
        )
        return [
            (f" {index + 1:>2} {title} ", foreground),
            ("  ", TEXT),
            *progress_spans,
            (f" {badge}", ACCENT),
        ]
