"""A verdict in words, for the terminal and for a page of feedback alike."""

import textwrap
from typing import Any

from snaketd.autograder.checks.verdict import Part, Verdict

_HEADINGS = {"next_state": "next state", "next_action": "next action"}
_MOST_STEPS = 12  # of a longer episode, only the last are shown


def report(verdict: Verdict, width: int = 80) -> list[str]:
    """Plain lines, wrapped to `width`. They quote the user's code, so print them as text only."""
    blocks = [
        _wrapped(f"{'Passed' if verdict.passed else 'Failed'}. {verdict.message}", width),
        _evidence(verdict, width),
        _wrapped(f"Likely mistake: {verdict.advice}", width) if verdict.advice else [],
        _marks(verdict, width),
        _understood(verdict, width),
    ]
    return [line for block in blocks if block for line in ("", *block)][1:]


def _wrapped(text: str, width: int, first: str = "", indent: int = 0) -> list[str]:
    return textwrap.wrap(
        text,
        width,
        initial_indent=first,
        subsequent_indent=" " * max(indent, len(first)),
        break_on_hyphens=False,
    ) or [first.rstrip()]


def _evidence(verdict: Verdict, width: int) -> list[str]:
    lines = []
    if steps := (verdict.difference or {}).get("steps"):
        hidden = len(steps) - _MOST_STEPS
        lines += [f"Your code had just met{f' {hidden} steps, then' if hidden > 0 else ''}:"]
        lines += [*_table(steps[-_MOST_STEPS:]), ""]
    if verdict.calculation:
        lines.append("The right calculation:")
        lines += [each for line in verdict.calculation for each in _wrapped(line, width, "  ", 6)]
    return lines if verdict.calculation else lines[:-1]


def _table(steps: list[dict[str, Any]]) -> list[str]:
    rows = [[_HEADINGS.get(name, name) for name in steps[0]]]
    rows += [[_cell(value) for value in step.values()] for step in steps]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.rjust, row, widths, strict=False)) for row in rows]


def _cell(value: object) -> str:
    return "-" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def _marks(verdict: Verdict, width: int) -> list[str]:
    lines = [f"Score: {_points(verdict.score)} of 100"]
    longest = max((len(part.name) for part in verdict.parts), default=0)
    for part in verdict.parts:
        said = "See above." if not part.passed and part.message == verdict.message else part.message
        lines += _wrapped(said, width, f"  {part.name:{longest}}  {_out_of(part):>10}  ")
    return lines


def _out_of(part: Part) -> str:
    return f"{_points(part.score * part.weight)} of {_points(part.weight):>2}"


def _points(share: float) -> str:
    return f"{round(100 * share, 1):g}"


def _understood(verdict: Verdict, width: int) -> list[str]:
    said = list(verdict.understood)
    if verdict.settings:
        said.append("Settings: " + ", ".join(map(" ".join, verdict.settings.items())))
    lines = [each for line in said for each in _wrapped(line, width, "  ", 4)]
    return ["Understood:", *lines] if lines else []
