"""Workarounds for bugs in Textual 8.2. No other module uses Textual's private names.

tests/screens/test_workarounds.py reproduces each bug in unmodified Textual. When one of those
tests fails after an upgrade, the bug is fixed, and its workaround should be deleted.
"""

import codecs
import sys
from functools import partial
from typing import Any, Self

from textual import events
from textual._compositor import Compositor, CompositorMap, ReflowResult
from textual.geometry import Offset, Region, Size
from textual.screen import Screen
from textual.widget import Widget

# Maps Textual's name for a keypad key to the name and character of that key on the main block.
KEYPAD_KEYS = {
    "add": ("plus", "+"),
    "subtract": ("minus", "-"),
    "multiply": ("asterisk", "*"),
    "divide": ("slash", "/"),
    "decimal": ("full_stop", "."),
    "separator": ("comma", ","),
    "equal": ("equals_sign", "="),
}


def normalize_keypad_key(event: events.Key) -> events.Key:
    """Return `event`, with a keypad operator renamed to the same key on the main block.

    Under the kitty keyboard protocol the operators have names of their own, so no binding matches.
    """
    return events.Key(*KEYPAD_KEYS[event.key]) if event.key in KEYPAD_KEYS else event


def replace_invalid_input_bytes() -> None:
    """Patch Textual's Linux driver, if imported, to decode invalid UTF-8 input as U+FFFD.

    Otherwise a byte such as a Latin-1 key would crash the app.
    """
    driver_module: Any = sys.modules.get("textual.drivers.linux_driver")
    if driver_module:
        driver_module.getincrementaldecoder = lambda encoding: partial(
            codecs.getincrementaldecoder(encoding), "replace"
        )


class PatchedWidget(Widget):
    """A widget whose height stays correct when several layout requests are pending."""

    def refresh(self, *regions: Region, layout: bool = False, **options: bool) -> Self:
        """Refresh the widget, and invalidate its cached size whenever `layout` is set.

        Textual invalidates it only for the first of several pending layout requests. If the screen
        is laid out between two of them, the widget keeps the height of its earlier content.
        """
        self._layout_updates += layout
        return super().refresh(*regions, layout=layout, **options)


class PatchedCompositor(Compositor):
    """A compositor that compares each layout with the previous one, so no Resize event is lost.

    Textual compares with a map that reading `Widget.size` can recompute between two layouts.
    """

    def __init__(self) -> None:
        super().__init__()
        self._previous_map: CompositorMap = {}

    def clear(self) -> None:
        super().clear()
        self._previous_map = {}

    def reflow(self, parent: Widget, size: Size) -> ReflowResult:
        self._full_map = self._previous_map
        result = super().reflow(parent, size)
        self._previous_map = self._full_map
        return result


class PatchedScreen[Result](Screen[Result], inherit_bindings=False):
    """A screen that uses `PatchedCompositor` and ignores clicks on removed widgets."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._compositor = PatchedCompositor()

    def get_widget_and_offset_at(self, x: int, y: int) -> tuple[Widget | None, Offset | None]:
        """Return the widget at (`x`, `y`) and the offset within it, or (None, None).

        A widget that was removed since the last layout is ignored, since a click on it would crash.
        """
        widget, offset = super().get_widget_and_offset_at(x, y)
        return (widget, offset) if widget is not None and widget.is_attached else (None, None)
