"""Single-row input fields."""

from collections.abc import Sequence

from textual.binding import Binding
from textual.content import Content
from textual.widgets import Input, Select

from snaketd.formatting import sanitize_text

MAX_INPUT_LENGTH = 1000


class TextField(Input):
    """A text input that sanitizes its content and has a steady cursor."""

    def __init__(self, value: str = "", placeholder: str = "") -> None:
        super().__init__(
            sanitize_text(value), placeholder, max_length=MAX_INPUT_LENGTH, compact=True
        )
        self.cursor_blink = False  # blinking would send output while the app is idle

    def replace(self, text: str, start: int, end: int) -> None:
        super().replace(sanitize_text(text), start, end)  # a paste may hold terminal escapes


class ChoiceField(Select[str]):
    """A drop-down list that ← and → cycle through. The choice "" is shown as "(default)"."""

    BINDINGS = [Binding("right", "cycle_choice(1)"), Binding("left", "cycle_choice(-1)")]

    def __init__(self, value: str, choices: Sequence[str]) -> None:
        self._choices = list(dict.fromkeys([*choices, value]))
        options = [
            (Content(sanitize_text(choice) or "(default)"), choice) for choice in self._choices
        ]
        super().__init__(options, value=value, allow_blank=False, compact=True)

    def action_cycle_choice(self, direction: int) -> None:
        index = self._choices.index(str(self.value))
        self.value = self._choices[(index + direction) % len(self._choices)]
