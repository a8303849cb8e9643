"""A tab bar."""

from collections.abc import Sequence
from dataclasses import dataclass

from textual.content import Content
from textual.message import Message

from snaketd.screens.widgets.label_row import LabelRow


class DigitTabs(LabelRow):
    """A row of tabs, each labeled with the digit key that selects it."""

    COMPONENT_CLASSES = {"digit-tabs--active"}

    @dataclass
    class Clicked(Message):
        """Posted when the tab at `index` is clicked."""

        index: int

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__()
        self._tabs = [Content(f" {index + 1} {name} ") for index, name in enumerate(names)]
        self._active_index = 0

    def set_active_tab(self, index: int) -> None:
        if index != self._active_index:
            self._active_index = index
            self.refresh()

    def format_labels(self) -> list[Content]:
        return [
            self.apply_component_style(tab, "digit-tabs--active")
            if index == self._active_index
            else tab
            for index, tab in enumerate(self._tabs)
        ]

    def handle_label_click(self, index: int) -> None:
        self.post_message(self.Clicked(index))
