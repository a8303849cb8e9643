"""The menu widget of the Home screen."""

from collections.abc import Sequence

from textual import events
from textual.geometry import Region
from textual.message import Message

from snaketd.rendering.terminal.canvas import Canvas, Span
from snaketd.rendering.terminal.palette import ACCENT, BAR_BACKGROUND, BLUE, BOLD, DIM, MUTED, TEXT
from snaketd.screens.home.menu_items import MenuGroup, MenuItem
from snaketd.screens.widgets.canvas_widget import CanvasWidget

NAME_WIDTH, INDENT = 9, 3
MIN_DETAIL_WIDTH = 50  # the width required to show `MenuItem.detail`


class HomeMenu(CanvasWidget):
    """The Home screen's groups of menu items, drawn in the most detailed layout that fits.

    In the compact layout, the items after a group's first share one row, unless the group
    `is_always_expanded`.
    """

    class ItemClicked(Message):
        """Posted after a click has selected an item."""

    def __init__(self) -> None:
        super().__init__()
        self._groups: Sequence[MenuGroup] = ()
        self._selected_action = ""
        self._click_regions: dict[str, Region] = {}

    @property
    def _action_names(self) -> list[str]:
        return [item.action for group in self._groups for item in group.items]

    @property
    def selected_action(self) -> str:
        """The action of the selected item, which defaults to the first item."""
        actions = self._action_names
        return self._selected_action if self._selected_action in actions else actions[0]

    def set_groups(self, groups: Sequence[MenuGroup]) -> None:
        self._groups = [group for group in groups if group.items]
        self.redraw_canvas()

    def move_selection(self, direction: int) -> None:
        actions = self._action_names
        index = (actions.index(self.selected_action) + direction) % len(actions)
        self._selected_action = actions[index]
        self.redraw_canvas()

    def on_click(self, event: events.Click) -> None:
        for action, region in self._click_regions.items():
            if region.contains(event.x, event.y):
                self._selected_action = action
                self.redraw_canvas()
                self.post_message(self.ItemClicked())

    def draw_canvas(self, canvas: Canvas) -> None:
        self._click_regions = {}
        for rows_per_item in (3, 2, 1) if canvas.width >= MIN_DETAIL_WIDTH else (1,):
            heights = [2 + rows_per_item * len(group.items) for group in self._groups]
            if sum(heights) <= canvas.height:
                for index, group in enumerate(self._groups):
                    area = canvas.get_region(0, sum(heights[:index]), None, heights[index] - 1)
                    self._draw_expanded_group(area, group, rows_per_item)
                return
        y = 0
        for group in self._groups:
            y += self._draw_compact_group(canvas.get_region(0, y), group) + 1

    def _draw_expanded_group(self, canvas: Canvas, group: MenuGroup, rows_per_item: int) -> None:
        canvas.fill(BAR_BACKGROUND)
        x = canvas.draw_text(1, 0, group.title, BLUE | BOLD) + 1
        canvas.draw_text(x, 0, "─" * (canvas.width - x - 1), DIM)
        for index, item in enumerate(group.items):
            area = canvas.get_region(0, 1 + rows_per_item * index, None, min(rows_per_item, 2))
            area.draw_text(INDENT + NAME_WIDTH, 1, item.detail, MUTED)
            self._draw_item_row(area, item, TEXT if rows_per_item > 1 else MUTED)

    def _draw_compact_group(self, canvas: Canvas, group: MenuGroup) -> int:
        """Draw `group` in the compact layout, and return the number of rows that its items use.

        The items after the first share one row, unless `group.is_always_expanded`. If one of those
        is selected, its description is drawn in the blank row below the group.
        """
        expanded_items = group.items if group.is_always_expanded else group.items[:1]
        for y, item in enumerate(expanded_items):
            self._draw_item_row(canvas.get_region(0, y, None, 1), item, TEXT)
        x, y = INDENT - 1, len(expanded_items)
        for item in group.items[y:]:
            spans = [(f" {item.shortcut_key} ", ACCENT), (f"{item.name} ", MUTED)]
            area = canvas.get_region(x, y, INDENT + len(item.name) + 1, 1)
            self._draw_item(area, item, spans)
            if item.action == self.selected_action:
                canvas.draw_text(INDENT, y + 1, f"{item.name} {item.description}", ACCENT)
            x += area.width
        return y + (len(group.items) > y)

    def _draw_item_row(self, area: Canvas, item: MenuItem, foreground: int) -> None:
        description = area.truncate_text(item.description, area.width - INDENT - NAME_WIDTH)
        name = f"{item.name:<{NAME_WIDTH}}"
        spans = [
            (f" {item.shortcut_key} ", ACCENT | BOLD),
            (name, TEXT | BOLD),
            (description, foreground),
        ]
        self._draw_item(area, item, spans)

    def _draw_item(self, area: Canvas, item: MenuItem, spans: Sequence[Span]) -> None:
        """Draw `spans` in `area`, highlighted if selected, and record the click region."""
        area.draw_spans(0, 0, spans)
        self._click_regions[item.action] = Region(area.left, area.top, area.width, area.height)
        if item.action == self.selected_action:
            area.highlight()
