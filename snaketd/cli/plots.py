"""Validation and writing of the image file that `--plot` requests."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from snaketd.cli.output import detect_display_options
from snaketd.formatting import sanitize_text
from snaketd.rendering.figures.slide import Slide
lazy from snaketd.rendering.figures.export import save_slides, validate_image_path


def validate_plot_path(arguments: Namespace, allows_animation: bool = True) -> Path | None:
    """Return the validated path of `--plot`, or None if the flag is absent."""
    if arguments.plot is None:
        return None
    validate_image_path(path := Path(arguments.plot), allows_animation)
    return path


def write_plot(arguments: Namespace, slides: Sequence[Slide]) -> None:
    print_warning(arguments, save_slides(Path(arguments.plot), slides))


def print_warning(arguments: Namespace, message: str) -> None:
    """Print `message` on stderr, unless it is empty."""
    if message:
        text = detect_display_options(arguments).apply_ascii_fallback(sanitize_text(message))
        print(f"snaketd: {text}", file=sys.stderr)
