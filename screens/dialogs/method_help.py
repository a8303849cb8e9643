"""Descriptions of methods for the help dialog."""

from snaketd.algorithms.common.method import Method
from snaketd.algorithms.registry import get_method_help
from snaketd.rendering.terminal.canvas import Line
from snaketd.rendering.terminal.palette import ACCENT, BLUE, BOLD, MUTED, PURPLE, TEXT

BACKUP_DIAGRAM_LEGEND = "backup: ○ state  ● action  ■ terminal state"


def format_method_help(*methods: Method) -> list[Line]:
    """Return each method's summary, update rule, backup diagram and suggested experiment."""
    lines: list[Line] = []
    for method in methods:
        method_help = get_method_help(method)
        lines.append([(f"{method.title}  ", ACCENT | BOLD), (method_help.summary, TEXT)])
        if method_help.rule:
            first_row, *other_rows = method_help.backup.split("\n")
            lines += [
                [(method_help.rule, BLUE)],
                [(f"{first_row:<31}", PURPLE), (BACKUP_DIAGRAM_LEGEND, MUTED)],
            ]
            lines += [[(row, PURPLE)] for row in other_rows]
            lines += [
                f"{method_help.policy}. {method_help.bias_variance}",
                f"Try: {method_help.experiment}",
            ]
        lines.append("")
    return lines
