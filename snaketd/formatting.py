"""Formatting of numbers, durations and user-supplied text for display."""

import math
import unicodedata


def sanitize_text(text: str) -> str:
    """Return `text` as one line that is safe to print in a terminal.

    In text with unprintable characters, each whitespace character becomes a space, zero-width
    joiners are dropped, and other control characters become "?".
    """
    if text.isprintable():
        return text
    # Terminals disagree on the width of a sequence with a zero-width joiner.
    return "".join(map(_sanitize_character, text.replace("\N{ZERO WIDTH JOINER}", "")))


def _sanitize_character(char: str) -> str:
    if char.isspace():
        return " "
    return "?" if unicodedata.category(char) in ("Cc", "Cf", "Cs", "Cn") else char


def format_number(value: float, decimals: int = 2, show_sign: bool = False) -> str:
    """Format `value` with `decimals` decimal places. NaN becomes "-", and infinity "∞".

    Exponent notation is used from an absolute value of 1e9, and for a nonzero value when `decimals`
    is above 7.
    """
    if math.isnan(value):
        return "-"
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    sign_option = "+" if show_sign else ""
    if abs(value) >= 1e9 or (decimals > 7 and value != 0):
        text = f"{value:{sign_option}.{min(decimals, 4)}e}"
        return text.replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")
    return f"{value:{sign_option}z.{min(decimals, 7)}f}"


def format_compact(value: float, show_sign: bool = False) -> str:
    """Format `value` to 6 significant digits without trailing zeros: 3, 0.25, -100."""
    if not math.isfinite(value):
        return format_number(value)
    return f"{value:{'+' if show_sign else ''}z.6g}"


def format_to_width(value: float, width: int) -> str:
    """Format `value` with as many digits as fit in `width` characters.

    If fixed-point notation does not fit, use exponent notation, or else a bound such as "<-9". With
    a `width` of 1, the last resort is the sign alone.
    """
    if not math.isfinite(value):
        return format_number(value)
    for decimals in (4, 3, 2, 1, 0):
        text = f"{value:z.{decimals}f}"
        if len(text) > width and abs(value) < 1 and decimals:
            text = text.replace("0.", ".", 1)
        if len(text) <= width and (decimals <= 2 or abs(value) < 1):
            if value and not float(text) and width >= 5 and abs(value) > 1e-9:
                break
            return text
    mantissa, exponent = f"{value:.0e}".split("e")
    text = f"{mantissa}e{int(exponent)}"
    if len(text) <= width:
        return text
    if width < 2:
        return "-" if value < 0 else "+"
    return f">{'9' * (width - 1)}" if value > 0 else f"<{1 - 10 ** (width - 2)}"


def format_count(amount: float, noun: str = "") -> str:
    """Format a count with an optional singular `noun`: 1 step, 12,500 steps, 3.4M steps."""
    if amount < 1e6:
        number_text = f"{amount:,.0f}"
    elif amount < 1e9:
        number_text = f"{amount / 1e6:.1f}M"
    else:
        number_text = f"{amount / 1e9:.2f}G"
    return f"{number_text} {noun}{'' if amount == 1 else 's'}" if noun else number_text


def format_time_remaining(elapsed_seconds: float, progress: float) -> str:
    """Return the estimated time to completion as a suffix such as ", 12.0 s left".

    `progress` is the fraction completed in `elapsed_seconds`. If it is 0, return "".
    """
    if not progress:
        return ""
    return f", {format_duration(max(1, elapsed_seconds * (1 - progress) / progress))} left"


def format_duration(seconds: float) -> str:
    """Format `seconds` in ms, s or min, according to magnitude."""
    if seconds < 1:
        return f"{seconds * 1000:.{1 if seconds < 0.01 else 0}f} ms"
    return f"{seconds:.1f} s" if seconds < 100 else f"{seconds / 60:.0f} min"
