"""The base class of modal dialogs."""

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import ModalScreen

from snaketd.screens.base.bars import KeyBar
from snaketd.screens.base.base_app import get_running_app
from snaketd.screens.terminal.terminal_app import get_display_options
from snaketd.screens.terminal.workarounds import PatchedScreen
from snaketd.screens.widgets.text_views import to_content


class BaseDialog[Result](
    ModalScreen[Result | None], PatchedScreen[Result | None], inherit_bindings=False
):
    """A modal box, dismissed with its result, or with None if canceled.

    The screen behind the dialog is not redrawn, so it produces no output.
    """

    AUTO_FOCUS = ""

    def __init__(self, caption: str) -> None:
        super().__init__()
        self.caption = caption

    def compose_content(self) -> ComposeResult:
        """Yield the widgets inside the box."""
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with Vertical(id="box") as box:
            box.border_title = to_content(self.caption, get_display_options(self)).without_spans
            yield from self.compose_content()
        yield KeyBar()

    def on_screen_resume(self) -> None:
        get_running_app().coalesce_frames()

    def close_with_result(self, result: Result | None) -> None:
        """Dismiss the dialog with `result`, or do nothing if it is not the active screen.

        The check prevents a double click from also closing the screen below.
        """
        if self.is_active:
            self.dismiss(result)

    def action_go_back(self) -> None:
        self.close_with_result(None)
