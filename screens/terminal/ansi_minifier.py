"""Removal of redundant ANSI codes. Textual resets and repeats the whole style for every span."""

import re
from functools import lru_cache

STYLED_TEXT_PATTERN = re.compile(r"\x1b\[([\d;]+)m([^\x1b]*)\x1b\[0m")
ADJACENT_STYLED_TEXT_PATTERN = re.compile(r"(?:\x1b\[[\d;]+m[^\x1b]*\x1b\[0m){2,}")
SGR_CODE_PATTERN = re.compile(r"[34]8;5;\d+|[34]8;2;\d+;\d+;\d+|\d+")
FOREGROUND_CODE_PATTERN, BACKGROUND_CODE_PATTERN = re.compile(r"[39]\d"), re.compile(r"(4|10)\d")
BOLD_CODE, NORMAL_INTENSITY_CODE = "1", "22"


def minify_ansi(frame: str) -> str:
    """Return the terminal output `frame` without the ANSI style codes that have no visible effect.

    Of adjacent styled spans, each sets only the attributes that differ from the previous span's.
    """
    return ADJACENT_STYLED_TEXT_PATTERN.sub(_merge_styled_text, frame)


def _merge_styled_text(match: re.Match[str]) -> str:
    """Rewrite adjacent styled spans as style changes, with one reset at the end."""
    parts, previous_style = [], ""
    for style, text in STYLED_TEXT_PATTERN.findall(match[0]):
        parts += [_format_style_change(previous_style, style), text]
        previous_style = style
    return "".join(parts) + "\x1b[0m"


@lru_cache(maxsize=8192)
def _format_style_change(old_style: str, new_style: str) -> str:
    """Return an escape sequence that changes `old_style` to `new_style` (SGR parameters)."""
    old_codes, new_codes = _parse_style_codes(old_style), _parse_style_codes(new_style)
    codes = [code for attribute, code in new_codes.items() if old_codes.get(attribute) != code]
    removed_attributes = old_codes.keys() - new_codes.keys()
    if removed_attributes == {BOLD_CODE} and new_codes.keys() <= {"foreground", "background"}:
        codes.insert(0, NORMAL_INTENSITY_CODE)
    elif removed_attributes:
        codes = ["0", new_style]
    return f"\x1b[{';'.join(codes)}m" if codes else ""


def _parse_style_codes(style: str) -> dict[str, str]:
    """Return the SGR codes in `style`, keyed by "foreground", "background" or the code itself."""
    codes = {}
    for code in SGR_CODE_PATTERN.findall(style):
        if FOREGROUND_CODE_PATTERN.match(code):
            codes["foreground"] = code
        elif BACKGROUND_CODE_PATTERN.match(code):
            codes["background"] = code
        else:
            codes[code] = code
    return codes
