"""The drill screen."""

from functools import partial

from snaketd.algorithms.registry import find_method, get_method_help
from snaketd.course.drills.questions import DRILL_METHODS, generate_drill_question
from snaketd.screens.base.base_app import get_running_app
from snaketd.screens.base.bindings import bind_key
from snaketd.screens.base.command_palette import Choice
from snaketd.screens.dialogs.picker import open_picker
from snaketd.screens.drill.question_screen import (
    NAVIGATION_BINDINGS,
    SUBMIT_BINDING,
    QuestionScreen,
)

DEFAULT_METHOD = "td0"


class DrillScreen(QuestionScreen):
    """An unlimited series of questions on one method, with a streak counter."""

    BINDINGS = [
        SUBMIT_BINDING,
        bind_key("tab", "change_method", "Method", "Drill another method"),
        *NAVIGATION_BINDINGS,
    ]
    CONTINUE_LABEL = "Next question"

    def __init__(self, method: str = DEFAULT_METHOD) -> None:
        self.seed, self.question_index = get_running_app().allocate_seed(), 0
        self.streak = self.best_streak = 0  # consecutive questions with both answers correct
        super().__init__(generate_drill_question(method, self.seed))

    def format_heading(self) -> tuple[str, str]:
        return super().format_heading()[0], f"streak {self.streak}  best {self.best_streak}"

    def update_score(self) -> None:
        if not all(answer_result.is_correct for answer_result in self.answer_results):
            self.streak = 0
        elif not self.expected_answer:
            self.streak += 1
            self.best_streak = max(self.best_streak, self.streak)

    def finish_question(self) -> None:
        self._load_next_question(self.question.method)

    def _load_next_question(self, method: str) -> None:
        self.question_index += 1
        self.set_question(generate_drill_question(method, self.seed, self.question_index))

    def action_change_method(self) -> None:
        choices = [
            Choice(
                method.name,
                get_method_help(method).summary,
                partial(self._load_next_question, method.name),
            )
            for method in map(find_method, DRILL_METHODS)
        ]
        open_picker(self, "Drill which method?", choices, self.question.method)
