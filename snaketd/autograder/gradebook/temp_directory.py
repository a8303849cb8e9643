"""Temporary folders that are removed even if the terminal hangs up, or we are told to end."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from snaketd.signals import unwind_on_signal


@contextmanager
def create_temp_directory(parent: Path | None = None) -> Iterator[Path]:
    with (
        unwind_on_signal(),
        tempfile.TemporaryDirectory("", "snaketd-", parent, ignore_cleanup_errors=True) as name,
    ):
        yield Path(name).resolve()
