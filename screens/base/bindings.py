"""Key bindings, declared once for dispatch, the key bar, the help and the command palette."""

from textual.binding import Binding


def bind_key(
    keys: str, action: str, label: str = "", tooltip: str = "", key_display: str | None = None
) -> Binding:
    """Create a binding that takes priority over the focused widget, except for typed text.

    A binding with a `label` appears in the key bar; one with a `tooltip` appears in the help and
    the command palette. `keys` is comma-separated, and `key_display` defaults to the first key.
    """
    key_display = key_display or keys.split(",")[0]
    return Binding(
        keys,
        action,
        label,
        show=bool(label),
        key_display=key_display,
        priority=True,
        tooltip=tooltip,
    )


def create_tab_bindings(tab_count: int, tooltip: str) -> list[Binding]:
    """Bind the digits 1 to `tab_count` to `select_tab`, with one help entry for all."""
    first_binding = bind_key("1", "select_tab(0)", "", tooltip, f"1-{tab_count}")
    return [
        first_binding,
        *(bind_key(str(index + 1), f"select_tab({index})") for index in range(1, tab_count)),
    ]


def create_parameter_bindings(
    letter: str, name: str, symbol: str, label: str = ""
) -> list[Binding]:
    """Bind `letter` to decrease the hyperparameter `name`, and its capital to increase it."""
    return [
        bind_key(
            letter,
            f"adjust_parameter('{name}', -1)",
            label,
            f"Decrease {symbol}; with Shift, increase it",
            f"{letter} {letter.upper()}",
        ),
        bind_key(letter.upper(), f"adjust_parameter('{name}', 1)"),
    ]


CURSOR_BINDINGS = [
    bind_key("up", "move_cursor(-1, 0)", "", "Move the cursor; a click does too", "arrows"),
    bind_key("down", "move_cursor(1, 0)"),
    bind_key("left", "move_cursor(0, -1)"),
    bind_key("right", "move_cursor(0, 1)"),
]
BACK_BINDING = bind_key("escape", "go_back", "Back", "Go back", "esc")
HELP_BINDING = bind_key("question_mark,f1", "show_help", "Help", "Show this screen's help", "?")
QUIT_BINDING = bind_key("q,ctrl+c", "app.quit", "Quit", "Quit; games and runs are saved")
COMMON_BINDINGS = [BACK_BINDING, HELP_BINDING, QUIT_BINDING]
# Replaces `COMMON_BINDINGS` where a text field consumes printable keys.
TEXT_INPUT_BINDINGS = [
    bind_key("escape", "go_back", "Cancel", "Close without a change", "esc"),
    bind_key("f1", "show_help", "Help"),
    bind_key("ctrl+c", "app.quit", "Quit", "Quit"),
]
APP_BINDINGS = [
    bind_key("ctrl+p", "command_palette", "", "Search all commands"),
    bind_key("ctrl+t", "toggle_theme", "", "Switch between the dark theme and the light one"),
    bind_key("ctrl+z", "suspend_process"),
]
