"""Font fallback for characters that matplotlib's default font lacks, such as Chinese."""

import contextlib
import logging
import warnings
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import matplotlib
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from snaketd.formatting import sanitize_text

DEFAULT_FAMILY = "DejaVu Sans"
DEFAULT_FONT_PATH = str(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"))
# File name prefixes of fonts that resemble the default font. These are tried first.
PREFERRED_FONT_PREFIXES = ("notosanscjk", "sourcehansans", "wqy", "hiragino sans", "msyh")
REPLACEMENT_CHARACTER = "□"
MAX_LISTED_CHARACTER_COUNT = 8


@contextlib.contextmanager
def suppress_font_warnings() -> Iterator[None]:
    """Suppress matplotlib's warning for each missing glyph or font weight.

    `format_missing_glyph_warning` reports missing glyphs once instead.
    """
    logger = logging.getLogger("matplotlib.font_manager")
    previous_level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            yield
    finally:
        logger.setLevel(previous_level)


@cache
def find_system_fonts() -> list[str]:
    """Return the paths of the installed fonts, preferred ones first.

    This scans the system, because matplotlib's cached list omits newly installed fonts.
    """

    def get_sort_key(font_path: str) -> tuple[bool, bool, str]:
        name = Path(font_path).name.lower()
        return not name.startswith(PREFERRED_FONT_PREFIXES), "regular" not in name, name

    return sorted(font_manager.findSystemFonts(), key=get_sort_key)


@cache
def _read_font_info(font_path: str) -> tuple[str, frozenset[int]]:
    """Return a font's family and code points. An unusable font has no code points.

    A font is unusable if it is unreadable, not scalable, or a Last Resort font of placeholders.
    """
    try:
        font = FT2Font(font_path)
    except OSError, RuntimeError:
        return "", frozenset()
    is_usable = font.scalable and not font.family_name.startswith(("Last", ".Last"))
    return font.family_name, frozenset(font.get_charmap() if is_usable else ())


_register_font = cache(font_manager.fontManager.addfont)


@cache
def find_font_family(char: str) -> str | None:
    """Return the family name of an installed font that has `char`, or None if there is none.

    The font is registered with matplotlib as a side effect.
    """
    if char.isascii() or ord(char) in _read_font_info(DEFAULT_FONT_PATH)[1]:
        return DEFAULT_FAMILY
    for font_path in find_system_fonts():
        family, code_points = _read_font_info(font_path)
        if ord(char) in code_points:
            _register_font(font_path)
            return family
    return None


def get_font(text: str, bold: bool = False) -> FontProperties:
    """Return font properties whose fallback families cover the characters of `text`.

    `bold` is ignored if `text` needs a fallback font.
    """
    families = dict.fromkeys(
        [DEFAULT_FAMILY, *filter(None, map(find_font_family, text)), "sans-serif"]
    )
    is_bold = bold and len(families) == 2  # fallback fonts seldom have a matching bold face
    return FontProperties(family=list(families), weight="bold" if is_bold else "normal")


def replace_missing_glyphs(text: str) -> str:
    """Return `text` on one line, with a box for each character that no font has."""
    return "".join(
        char if find_font_family(char) else REPLACEMENT_CHARACTER for char in sanitize_text(text)
    )


def format_missing_glyph_warning(texts: Iterable[str]) -> str:
    """Return a warning that lists the characters of `texts` that no font has, or else ""."""
    characters = dict.fromkeys("".join(texts))
    missing_characters = "".join(char for char in characters if not find_font_family(char))
    if not missing_characters:
        return ""
    if len(missing_characters) > MAX_LISTED_CHARACTER_COUNT:
        missing_characters = missing_characters[:MAX_LISTED_CHARACTER_COUNT] + "…"
    return (
        f"No installed font has {missing_characters}, so the picture may show boxes instead. "
        "For Chinese, install Noto Sans CJK or WenQuanYi."
    )


def replace_missing_glyphs_in_artist(artist: Artist) -> str:
    """Apply `replace_missing_glyphs` to the texts in `artist`, so matplotlib does not warn.

    Return the original content of the changed texts, concatenated.
    """
    affected_texts = [
        text for text in artist.findobj(Text) if format_missing_glyph_warning(text.get_text())
    ]
    original_text = "".join(text.get_text() for text in affected_texts)
    for text in affected_texts:
        text.set_text(replace_missing_glyphs(text.get_text()))
    return original_text


def warn_missing_glyphs(text: str) -> None:
    """Issue a Python warning, for API callers, if a character of `text` has no font."""
    if message := format_missing_glyph_warning(text):
        warnings.warn(message, stacklevel=2)
