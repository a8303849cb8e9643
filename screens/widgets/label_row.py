"""The base class of rows of clickable labels, such as the key bar and the tab bar."""

from collections.abc import Sequence

from textual import events
from textual.content import Content
from textual.reactive import reactive
from textual.style import Style
from textual.widget import Widget


class LabelRow(Widget):
    """A row of clickable labels, drawn as one widget so that screens open quickly."""

    ALLOW_SELECT = False
    COMPONENT_CLASSES = {"label-row--hover"}
    DEFAULT_CSS = "LabelRow { height: 1; text-wrap: nowrap; text-overflow: clip; }"
    GAP = 0

    hovered_index: reactive[int | None] = reactive(None, init=False)

    def format_labels(self) -> Sequence[Content]:
        raise NotImplementedError

    def handle_label_click(self, index: int) -> None:
        raise NotImplementedError

    def apply_component_style(self, label: Content, component: str) -> Content:
        """Return `label` with the CSS style of `component`. The label's colors take precedence."""
        style = self.get_component_rich_style(component, partial=True)
        return label.stylize_before(Style.from_rich_style(style))

    def render(self) -> Content:
        return Content(" " * self.GAP).join(
            self.apply_component_style(label, "label-row--hover")
            if index == self.hovered_index
            else label
            for index, label in enumerate(self.format_labels())
        )

    def _find_label_index(self, event: events.MouseEvent) -> int | None:
        """Return the index of the label under the mouse, or None if there is none."""
        x = event.x - self.gutter.left
        for index, label in enumerate(self.format_labels()):
            if 0 <= x < label.cell_length:
                return index
            x -= label.cell_length + self.GAP
        return None

    def on_mouse_move(self, event: events.MouseMove) -> None:
        self.hovered_index = self._find_label_index(event)

    def on_leave(self) -> None:
        self.hovered_index = None

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if (index := self._find_label_index(event)) is not None:
            self.handle_label_click(index)
